package waitqueue

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

// locateText has all keys in domain 0, and those that start with 1 in domain 1 too.
func locateText(dst, key []byte, domain int) ([]byte, bool) {
	if domain == 1 && key[0] != '1' {
		return dst, false
	}
	return append(dst, key...), true
}

// Keys are long, so that they fill several runs. Items come and go between the changes.
func TestASpanConcernsOnlyItsKeys(t *testing.T) {
	const items, rounds = 12_000, 400
	random, q := rand.New(rand.NewPCG(1, 1)), open(t, openStore(t))
	padding, keys := strings.Repeat("k", 600), map[Position][]byte{}
	park := func() {
		key := fmt.Appendf(nil, "%05d%s", random.IntN(20_000), padding)
		keys[q.Append(Item{}, []Need{{Key: key, At: event.MaxTime}})] = key
		q.Tidy()
	}
	for range items {
		park()
	}
	judged, changes := 0, Changes{Locate: locateText}
	for round := range rounds {
		start, domain := random.IntN(1990), min(round/300, 1)*random.IntN(2)
		start = max(start, 1000*domain)
		from, to := fmt.Appendf(nil, "%04d", start), fmt.Appendf(nil, "%04d", start+random.IntN(3))
		holds := func(key []byte) bool { return bytes.Compare(key, from) >= 0 && bytes.Compare(key[:4], to) <= 0 }
		changes.Reset()
		changes.AddSpan(Axis{Domain: domain}, to, to)
		changes.AddSpan(Axis{Domain: domain}, from, to)
		q.Recheck(&changes, func(needs []Need, met []bool) error {
			judged += len(needs)
			for i, need := range needs {
				met[i] = holds(need.Key)
			}
			return nil
		})
		var want []Position
		for p, key := range keys {
			if holds(key) {
				want = append(want, p)
			}
		}
		slices.Sort(want)
		if got := takeWoken(t, q); !slices.Equal(got, want) {
			t.Fatalf("round %d woke %v, want %v", round, got, want)
		}
		for _, p := range want {
			q.Remove(p)
			delete(keys, p)
			park()
		}
		if round%50 == 0 {
			commit(t, q)
		}
	}
	if len(q.index.runs) < 2 || judged > items*rounds/10 {
		t.Errorf("%d changes had %d needs judged, in %d runs", rounds, judged, len(q.index.runs))
	}
}
