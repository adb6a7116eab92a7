package expr

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/garnish/internal/data/event"
)

func TestConditionsDecideAsTheirProgramsDo(t *testing.T) {
	values := rapid.SampledFrom(strings.Fields(`0 -0.0 5 5.0 5e0 -5 4.99 0.1 0.10000000000000001 5.0000000000000001
		999999999999999 9007199254740992 9007199254740993 "5" "a" "\u0061" "a\"" "" null true [5]
"5.0" "05" "NaN" "True" "2024-01-01" "2024-01-01T01:00+01:00" "01/01/2024"`))
	comparisons := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprint(rapid.SampledFrom([]string{"a ", "b.c ", "absent ", "-a "}).Draw(t, "field"),
			rapid.SampledFrom([]string{"== ", "!= ", "< ", "<= ", "> ", ">= ", "+ "}).Draw(t, "operator"), values.Draw(t, "constant"))
	})
	decided := 0
	rapid.Check(t, func(t *rapid.T) {
		layout := new(event.Layout)
		var programs []*Program
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(comparisons, 1, 3), 10, 10).Draw(t, "conditions") {
			p, err := Compile(strings.Join(parts, " and "), layout)
			if err != nil {
				t.Fatal(err)
			}
			programs = append(programs, p)
		}
		conditions, e := NewConditions(programs), event.NewBatch(layout).Add()
		for range 10 {
			if err := e.Load(fmt.Appendf(nil, `{"a":%s,"b":{"c":%s}}`, values.Draw(t, "a"), values.Draw(t, "c"))); err != nil {
				t.Fatal(err)
			}
			for n, p := range programs {
				if holds, sure := conditions.Decide(int32(n), e); sure {
					decided++
					if want, err := p.Bool(e, nil); holds != want || err != nil {
						t.Fatalf("%v on %s: got %t, want %t and %v", p.tree, e.JSON(), holds, want, err)
					}
				}
			}
		}
	})
	if decided == 0 {
		t.Error("no condition took the shortcut")
	}
}

func TestShortNumbersAreReadExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?(0|[1-9][0-9]{0,9})(\.[0-9]{1,12})?`).Draw(t, "number")
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := shortNumber([]byte(text)); ok && got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
		if got := fromJSON([]byte(text)).float(); got != want {
			t.Fatalf("as a value: got %v, want %v", got, want)
		}
	})
}
