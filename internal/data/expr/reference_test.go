package expr

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"testing"

	reference "github.com/expr-lang/expr"
)

// grammar gives forms of numbers (N), texts (S), conditions (B) and arrays (L),
// leaves first. It stays where the library and this package are meant to agree:
// no null, no overflow and no division by zero.
var grammar = map[string][]string{
	"N": {
		"i", "j", "f", "o.k", "3", "0.25", "(N + N)", "(N - N)", "(N * N)", "(N / 4)", "(i % 5)", "(-N)", "abs(N)", "floor(N)",
		"max(N, N)", "len(S)", "len(L)", "(B ? N : N)", "sum(L)", "count(L, # > N)", "reduce(L, #acc + #, N)", "(N ?? N)", "indexOf(S, S)",
	},
	"S": {"s", "u", `"ab"`, `""`, `"\""`, "s", "(S + S)", "upper(S)", `trim(S, "a")`, `replace(S, "a", S)`, "(B ? S : S)"},
	"B": {
		"p", "true", "false", "p", "(i < j)", "(s == u)", "(N < N)", "(N >= N)", "(N == N)", "(S <= S)", "(S != S)", "(B and B)", "(B or B)",
		"(not B)", "(N in L)", `(S in ["a", "ab"])`, "(S contains S)", "(S endsWith S)", `(S matches "^a+b")`, "any(L, # < N)", "all(L, B)",
	},
	"L": {"l", "l", "[1, 2]", "[i, f]", "(1..3)", "l[1:]", "[N, N]", "map(L, # * N)", "filter(L, # > N)", "reverse(L)", "concat(L, L)"},
}

var symbols = regexp.MustCompile(`\b[NSBL]\b`)

func generate(random *rand.Rand, symbol string, depth int) string {
	const leaves = 6
	forms := grammar[symbol]
	if depth == 0 {
		forms = forms[:leaves]
	}
	return symbols.ReplaceAllStringFunc(forms[random.IntN(len(forms))], func(inner string) string {
		return generate(random, inner, depth-1)
	})
}

func TestAgreesWithTheLibrarysMachine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		number := func() int { return random.IntN(19) - 9 }
		word := func() string { return []string{"", "a", "ab", "b<\n", `a"`}[random.IntN(5)] }
		fields := map[string]any{
			"i": number(), "j": number(), "f": float64(number()) / 8, "s": word(), "u": word(), "p": number() > 0,
			"o": map[string]any{"k": number()}, "l": []any{number(), number(), number()},
		}
		text := generate(random, fmt.Sprintf("%c", "NSBL"[random.IntN(4)]), 3)
		answer, err := reference.Eval(text, fields)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		record, _ := json.Marshal(fields)
		written, _ := json.Marshal(answer)
		result, err := evaluate(t, text, string(record))
		var got, want any
		if err != nil || json.Unmarshal([]byte(result), &got) != nil || json.Unmarshal(written, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s on %s = %s, %v; want %s", text, record, result, err, written)
		}
	}
}
