package rules

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

func TestAFailedRuleThatRoutesOrDropsMakesABadEvent(t *testing.T) {
	for _, match := range []string{"all", "first"} {
		for columns, want := range map[string]string{
			`"when":"amount > 5","route":"review"`:        "when: cannot order",
			`"when":"amount > 5","drop":true`:             "when: cannot order",
			`"when":"flagged","drop":true`:                "when: a condition must be true or false",
			`"set":{"fee":"amount * 2"},"route":"review"`: "set.fee: cannot compute",
		} {
			r := newRig(t, match)
			must(t, r.load(math.MaxInt64, `{"id":"a",`+columns+`}`, `{"id":"b"}`))
			e := eventOf(t, r.env.Layout, `{"amount":"pending","flagged":"yes"}`)
			r.apply(e)
			if e.Fate != event.Failed || !strings.HasPrefix(e.Err.Error(), `rule "a": `+want) {
				t.Errorf("%s: got fate %d and %v, want %s", columns, e.Fate, e.Err, want)
			}
			if rules := r.figures().Rules; rules[0].Errors != 1 || rules[1].Hits != 0 {
				t.Errorf("%s: counted %+v", columns, rules)
			}
		}
	}
}

func TestAChangedRuleThatFailsOnAllRecentEventsIsRefused(t *testing.T) {
	for columns, refused := range map[string]bool{
		`"when":"shop > 5"`:                           true,
		`"when":"kind == 1 and shop > 5"`:             true,
		`"when":"amount == null","set":{"a":"-shop"}`: true,
		`"when":"shop > 5","enabled":false`:           false,
		`"when":"odd > 5"`:                            false,
		`"when":"odd == 'x' and shop > 5"`:            false,
		`"when":"old > 5"`:                            false,
		`"when":"lookup('rules', shop).id > 5"`:       false,
	} {
		r := newRig(t, "all")
		must(t, r.load(math.MaxInt64, `{"id":"r"}`))
		for n := range 200 {
			odd, old := "1", "1"
			if n > 190 {
				odd = `"x"`
			}
			if n < 100 {
				old = `"x"`
			}
			r.apply(eventOf(t, r.env.Layout, fmt.Sprintf(`{"shop":"s","kind":%d,"odd":%s,"old":%s}`, n%2, odd, old)))
		}
		err := r.load(math.MaxInt64, `{"id":"r",`+columns+`}`)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "recent events") {
			t.Errorf("%s: got %v", columns, err)
		}
	}
}

func TestRemarksAndEmptyColumnsAreAllowed(t *testing.T) {
	must(t, newRig(t, "all").load(math.MaxInt64, `{"id":1,"when":"a","Description":"x","Updated By":"x","note_team":"x","severity":""}`))
}

func TestSamplingAllocatesNothingOnceWarm(t *testing.T) {
	var s sample
	events := []*event.Event{eventOf(t, new(event.Layout), `{"a":1}`)}
	if count := testing.AllocsPerRun(1, func() {
		for range sampleSize {
			s.offer(events, 0)
		}
	}); count > 0 {
		t.Errorf("%v allocations", count)
	}
}
