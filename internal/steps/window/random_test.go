package window_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/garnishtest"
)

var histories = flag.Int("histories", 8, "random histories for each kind of window")

func randomModel(random *rand.Rand, kind string) *model {
	m := &model{lateness: random.IntN(3) * random.IntN(15), perKey: random.IntN(3) == 0, early: random.IntN(4) == 0}
	m.small = random.IntN(2) == 0
	switch kind {
	case "tumble":
		m.size = 1 + random.IntN(10)
	case "slide":
		m.every = 1 + random.IntN(5)
		m.size = m.every + random.IntN(25)
	case "session":
		m.gap = 1 + random.IntN(8)
	case "count":
		m.count = 1 + random.IntN(6)
		return m
	}
	m.allowLate = random.IntN(2) * random.IntN(20)
	return m
}

func TestEachKindEqualsTheModel(t *testing.T) {
	for _, kind := range []string{"tumble", "slide", "session", "count"} {
		for seed := range uint64(*histories) {
			t.Run(fmt.Sprint(kind, "/", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 7))
				compareWithModel(t, random, randomModel(random, kind))
			})
		}
	}
}

func compareWithModel(t *testing.T, random *rand.Rand, m *model) {
	settings, outputs := m.settings(), ""
	if m.count == 0 {
		settings, outputs = settings+", late: late", "late: {}"
	}
	t.Log(settings)
	p := garnishtest.Parse(t, fmt.Sprintf("inputs: {in: {time: ts, lateness: %ds}}\nsteps: [window: {%s}]\noutputs: {out: {}, %s}",
		m.lateness, settings, outputs), garnishtest.Options{Tasks: 1 + random.IntN(3)})
	for readings := history(random, 120); len(readings) > 0; {
		size := 1 // so that results which are not final can be told in advance
		if m.allowLate == 0 && !m.early {
			size = min(len(readings), 1+random.IntN(20))
		}
		var batch, earlier []string
		for _, r := range readings[:size] {
			earlier, batch = append(earlier, m.resultsSoFar()...), append(batch, r.json(""))
			m.add(r)
		}
		p.Send("in", batch...)
		got, want := p.Output("out"), m.take()
		if m.early {
			// An early result is any open window as it stands.
			possible := slices.Concat(earlier, m.resultsSoFar())
			got = slices.DeleteFunc(got, func(result string) bool { return slices.Contains(possible, result) && !slices.Contains(want, result) })
			got = slices.DeleteFunc(got, deletesEarlyResult)
			got = slices.Compact(slices.Sorted(slices.Values(got)))
		}
		sameLines(t, got, want)
		readings = readings[size:]
		if random.IntN(40) < size {
			p.Crash()
		}
	}
	p.End()
	m.end()
	sameLines(t, slices.DeleteFunc(p.Output("out"), deletesEarlyResult), m.take())
	if m.count == 0 {
		if late := len(p.Output("late")); late != m.late {
			t.Errorf("%d events were late, want %d", late, m.late)
		}
	}
	keepsLeftovers := m.count > 0 && m.early
	for _, key := range []string{"a", "b", "c"} {
		if state := p.State("window", key); state != "" && !keepsLeftovers {
			t.Errorf("key %s still has %s", key, state)
		}
	}
}

func deletesEarlyResult(result string) bool {
	return strings.HasSuffix(result, `"_final":false,"_deleted":true}`)
}

func (m *model) resultsSoFar() (results []string) {
	for _, p := range m.open {
		if m.early {
			results = append(results, m.result(p, false))
		}
	}
	return results
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
