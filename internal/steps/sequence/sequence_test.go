package sequence_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
)

func at(second int, fields string) string {
	return fmt.Sprintf(`{"k":1,"ts":%q,%s}`, epoch.Add(time.Duration(second)*time.Second).Format(time.RFC3339), fields)
}

func expect(t *testing.T, p *garnishtest.Tester, output string, want ...string) {
	t.Helper()
	if got := p.Output(output); !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

const fromTable = `inputs: {in: {time: ts, lateness: 5s}}
tables: {patterns: {topic: patterns, key: id}}
kafka: {brokers: [unused]}
steps:
  - sequence: {key: k, table: patterns}
  - set: {ids: "[a.n, b?.n]"}
  - remove: [k, a, b]`

func pairOf(id, second string) string {
	return fmt.Sprintf(`{"id":%q,"within":"1m","match":[{"name":"a","when":"n < 10"},{"name":"b","when":%q}]}`, id, second)
}

func TestAChangeEndsOnlyThePartialMatchesOfItsOwnPattern(t *testing.T) {
	p := garnishtest.Parse(t, fromTable, garnishtest.Options{})
	p.Put("patterns", pairOf("kept", "n >= 10"), pairOf("changed", "n >= 10"))
	p.Send("in", at(0, `"n":1`))
	p.Put("patterns", pairOf("changed", "n > 9"))
	p.Crash()
	p.Send("in", at(1, `"n":2`), at(2, `"n":10`))
	p.End()
	want := []string{`{"sequence":"changed","ids":[2,10]}`, `{"sequence":"kept","ids":[1,10]}`}
	if got := slices.Sorted(slices.Values(p.Output(""))); !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAMatchThatIsCompleteOutlivesItsPattern(t *testing.T) {
	p := garnishtest.Parse(t, fromTable, garnishtest.Options{})
	p.Put("patterns", pairOf("pair", "n >= 10"), `{"id":"alone","within":"1m","match":[{"name":"a"},{"not":"n == 99"}]}`)
	p.Send("in", at(0, `"n":1`), at(1, `"n":10`))
	p.Delete("patterns", "pair")
	p.Delete("patterns", "alone")
	p.Crash()
	p.Send("in", at(2, `"n":99`))
	p.End()
	expect(t, p, "", `{"sequence":"pair","ids":[1,10]}`)
}

func TestAPatternThatComesBackStartsAfresh(t *testing.T) {
	p := garnishtest.Parse(t, fromTable, garnishtest.Options{})
	p.Put("patterns", pairOf("pair", "n >= 10"))
	p.Send("in", at(0, `"n":1`))
	p.Delete("patterns", "pair")
	p.Send("in", at(1, `"n":10`))
	p.Put("patterns", pairOf("pair", "n >= 10"))
	p.Send("in", at(2, `"n":2`), at(3, `"n":11`))
	p.End()
	expect(t, p, "", `{"sequence":"pair","ids":[2,11]}`)
}

func TestABadPatternChangesNothing(t *testing.T) {
	p := garnishtest.Parse(t, fromTable, garnishtest.Options{})
	p.Put("patterns", pairOf("pair", "n >= 10"))
	p.Send("in", at(0, `"n":1`))
	for _, rest := range []string{
		`"match":[{"name":"a"}]`, `"within":"soon","match":[{"name":"a"}]`, `"within":"1m"`, `"within":"1m","match":""`,
		`"within":"1m","match":"[{"`, `"within":"1m","match":[3]`, `"within":"1m","match":[{"not":"n > 1"}]`,
		`"within":"1m","match":[{"name":"a","when":"n = 1"}]`, `"within":"1m","match":[{"name":"a","time":2}]`,
		`"within":"1m","match":[{"name":"a","times":0}]`, `"within":"1m","match":[{"name":"a","min":5000}]`,
		`"within":"1m","match":[{"name":"sequence"}]`, `"within":"1m","match":[{"name":"a"},{"name":"a"}]`,
		`"within":"1m","match":[{"name":"a","when":"lookup('absent', n) != null"}]`,
	} {
		p.Put("patterns", `{"id":"pair",`+rest+`}`)
	}
	p.Put("patterns", `{"id":"fails","within":"1m","match":"[{\"name\":\"a\",\"when\":\"ts * 2 > 1\"}]"}`)
	p.Send("in", at(1, `"n":10`))
	p.End()
	expect(t, p, "", `{"sequence":"pair","ids":[1,10]}`)
}

func TestAnEventPastTheLimitIsLateAndStateGoes(t *testing.T) {
	p := garnishtest.Parse(t, `inputs: {in: {time: ts, lateness: 0s, late_limit: 1m, late: late}}
steps:
  - name: s
    sequence: {key: k, within: 10s, match: [{name: a, when: n == 1}, {name: b, when: n == 2}]}
outputs: {out: {file: out.jsonl}, late: {file: late.jsonl}}`, garnishtest.Options{})
	p.Send("in", at(0, `"n":1`))
	if got, want := p.State("s", "1"), `{"patterns":[{"waiting":{"a":[`+at(0, `"n":1`)+`],"b":[]}}]}`; got != want {
		t.Errorf("the state is %s, want %s", got, want)
	}
	p.Send("in", at(100, `"n":0`), at(1, `"n":2`))
	if got := p.State("s", "1"); got != "" {
		t.Errorf("the state is still %s", got)
	}
	p.End()
	expect(t, p, "out")
	expect(t, p, "late", at(1, `"n":2`))
}

func TestAPartialMatchThatTriesTooMuchIsABadEvent(t *testing.T) {
	p := garnishtest.Parse(t, `inputs: {in: {time: ts, lateness: 0s}}
steps:
  - sequence: {key: k, within: 1h, max_tries: 3, match: [{name: a, when: n == 0}, {name: b, when: n < a.n}]}`, garnishtest.Options{})
	p.Send("in", at(0, `"n":0`), at(1, `"n":1`), at(2, `"n":1`), at(3, `"n":1`))
	if err := p.TrySend("in", at(4, `"n":1`), at(5, `"n":1`)); err == nil || !strings.Contains(err.Error(), "max_tries (3)") {
		t.Errorf("got %v", err)
	}
}

// With a partial match for each start, these would take a billion steps.
func TestAHotKeyIsMatchedInLinearTime(t *testing.T) {
	const count = 30_000
	p := garnishtest.Parse(t, `inputs: {in: {time: ts, lateness: 0s}}
steps:
  - sequence: {key: k, within: 10h, match: [{name: a, when: n >= 0}, {not: n == -1}]}
  - window: {tumble: 30d, compute: {n: {fn: count}}}
  - remove: [window_start, window_end]`, garnishtest.Options{Tasks: 1})
	events := make([]string, count)
	for n := range events {
		events[n] = at(n, fmt.Sprintf(`"n":%d`, n))
	}
	p.Send("in", events...)
	p.Send("in", at(count+36_000, `"n":-2`))
	p.Send("in", at(count/3, `"n":-1`))
	p.End()
	expect(t, p, "", fmt.Sprintf(`{"n":%d}`, count-count/3-1))
}
