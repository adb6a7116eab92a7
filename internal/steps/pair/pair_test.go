package pair_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/garnish/garnishtest"
)

func TestAnEventThatLeavesAloneKeepsItsMessageKey(t *testing.T) {
	for _, reach := range []string{"within: 1m", "ttl: 1m"} {
		p := garnishtest.Parse(t, `kafka: {brokers: [unused]}
inputs: {l: {topic: l, time: ts}, r: {topic: r, time: ts}}
steps:
  - pair: {left: {input: l, key: id}, right: {input: r, key: id}, kind: full, `+reach+`}
  - set: {key: _key}
  - remove: [l, r]`, garnishtest.Options{})
		p.SendMessages("l", 0, garnishtest.Message{Key: "first", Value: `{"id":1,"ts":"2024-01-01T10:00:00Z"}`})
		p.Crash()
		p.SendMessages("r", 0, garnishtest.Message{Value: `{"id":2,"ts":"2024-01-01T10:00:10Z"}`})
		p.SendMessages("r", 0, garnishtest.Message{Key: "third", Value: `{"id":1,"ts":"2024-01-01T11:00:00Z"}`})
		p.End()
		if got, want := slices.Sorted(slices.Values(p.Output(""))), []string{`{"key":"first"}`, `{"key":"third"}`, `{"key":null}`}; !slices.Equal(got, want) {
			t.Errorf("%s: got %s, want %s", reach, got, want)
		}
	}
}

func TestEveryEventOfACrowdedKeyLeavesInOrderAtTheEnd(t *testing.T) {
	const count = 9000 // more rounds than the step has timers
	for _, reach := range []string{"within: 1m", "tumble: 1h", "ttl: 1m"} {
		p := garnishtest.Parse(t, `inputs: {l: {time: ts}, r: {time: ts}}
steps:
  - pair: {left: {input: l, key: k}, right: {input: r, key: k}, kind: left, `+reach+`}
  - set: {n: l.n}
  - remove: [l, r]`, garnishtest.Options{})
		var want []string
		for n := range count {
			p.Send("l", fmt.Sprintf(`{"k":1,"n":%d,"ts":"2024-01-01T10:00:00Z"}`, n))
			want = append(want, fmt.Sprintf(`{"n":%d}`, n))
		}
		if p.End(); !slices.Equal(p.Output(""), want) {
			t.Errorf("%s: not all events left in order", reach)
		}
	}
}

func TestACrowdedKeyLosesNoEventToDelayOrCleanup(t *testing.T) {
	const count = 5000
	p := garnishtest.Parse(t, `inputs: {l: {time: ts, lateness: 0s, late_limit: 2h}, r: {time: ts, lateness: 0s, late_limit: 2h}}
steps:
  - pair: {left: {input: l, key: k}, right: {input: r, key: k}, kind: left, tumble: 1h}
  - set: {n: l.n}
  - remove: [l, r]`, garnishtest.Options{})
	var want []string
	// The third crowd is late. The fourth frees the first and third, and the fifth reuses their numbers.
	for _, hour := range []int{10, 12, 10, 13, 12} {
		at := fmt.Sprintf("2024-01-01T%d:00:00Z", hour)
		p.Send("r", fmt.Sprintf(`{"k":2,"ts":%q}`, at))
		for range count {
			p.Send("l", fmt.Sprintf(`{"k":1,"n":%d,"ts":%q}`, len(want), at))
			want = append(want, fmt.Sprintf(`{"n":%d}`, len(want)))
		}
	}
	p.End()
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(p.Output(""))); !slices.Equal(got, want) {
		t.Errorf("%d events left, want each of %d once", len(got), len(want))
	}
}
