package sequence_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
)

var epoch = time.Date(2024, 1, 1, 10, 0, 0, 0, time.UTC)

type sample struct{ id, key, second, kind, shop int }

func (s sample) json() string {
	return fmt.Sprintf(`{"id":%d,"k":%d,"ts":%q,"kind":%d,"shop":%d}`, s.id, s.key, epoch.Add(time.Duration(s.second)*time.Second).Format(time.RFC3339), s.kind, s.shop)
}

// A modelItem asks for some kinds and, with otherShop, for a shop that the first event of the match does not have.
type modelItem struct {
	kinds           []int
	otherShop       bool
	not, next, list bool
	min, max        int
}

type model struct {
	items  []modelItem
	within int
}

func randomModel(r *rand.Rand) model {
	m := model{within: 2 + r.IntN(15)}
	for i := range 1 + r.IntN(4) {
		it := modelItem{kinds: r.Perm(4)[:1+r.IntN(2)], min: 1, max: 1, next: r.IntN(6) == 0}
		it.otherShop = i > 0 && r.IntN(3) == 0
		it.not = i > 0 && r.IntN(3) == 0
		it.list = !it.not && r.IntN(3) == 0
		if it.list {
			it.min = 1 + r.IntN(2)
			it.max = it.min + r.IntN(3)
		}
		m.items = append(m.items, it)
	}
	return m
}

func (m model) yaml() string {
	first := map[bool]string{false: "i0.shop", true: "i0[0].shop"}[m.items[0].list]
	var items []string
	for i, it := range m.items {
		condition := "kind in " + strings.ReplaceAll(fmt.Sprint(it.kinds), " ", ",")
		if it.otherShop {
			condition = "shop != " + first + " and " + condition
		}
		settings := fmt.Sprintf("name: i%d, when: %q", i, condition)
		if it.not {
			settings = fmt.Sprintf("not: %q", condition)
		}
		if it.list {
			settings += fmt.Sprintf(", min: %d, max: %d", it.min, it.max)
		}
		items = append(items, fmt.Sprintf("{%s, next: %t}", settings, it.next))
	}
	return fmt.Sprintf("within: %ds, match: [%s]", m.within, strings.Join(items, ", "))
}

// try returns the indexes that each item takes of events that all lie within reach of the first, or nil.
func (m model) try(events []sample) [][]int {
	meets := func(item, at int) bool {
		it := m.items[item]
		return slices.Contains(it.kinds, events[at].kind) && (!it.otherShop || events[at].shop != events[0].shop)
	}
	if !meets(0, 0) {
		return nil
	}
	following := func(item int) int {
		for item++; item < len(m.items) && m.items[item].not; {
			item++
		}
		return item
	}
	taken := make([][]int, len(m.items))
	taken[0] = []int{0}
	item, last := 0, 0
	isRuledOut := func(end int) bool {
		for not := item + 1; not < following(item); not++ {
			for at := last + 1; at < end; at++ {
				if meets(not, at) && (!m.items[not].next || at == last+1) {
					return true
				}
			}
		}
		return false
	}
	for at := 1; at < len(events); at++ {
		takes := func(i int) bool { return i < len(m.items) && meets(i, at) && (!m.items[i].next || at == last+1) }
		switch {
		case len(taken[item]) >= m.items[item].min && takes(following(item)):
			if isRuledOut(at) {
				return nil
			}
			item = following(item)
		case len(taken[item]) == m.items[item].max || !takes(item):
			continue
		}
		taken[item] = append(taken[item], at)
		last = at
	}
	if following(item) < len(m.items) || len(taken[item]) < m.items[item].min || isRuledOut(len(events)) {
		return nil
	}
	return taken
}

// matches takes the events in their order of arrival.
func (m model) matches(arrived []sample) (results []string) {
	events := slices.Clone(arrived)
	slices.SortStableFunc(events, func(a, b sample) int { return cmp.Or(a.key-b.key, a.second-b.second) })
	for start := 0; start < len(events); start++ {
		end := start
		for end < len(events) && events[end].key == events[start].key && events[end].second < events[start].second+m.within {
			end++
		}
		reach := events[start:end]
		taken := m.try(reach)
		if taken == nil {
			continue
		}
		result := fmt.Appendf(nil, `{"k":%d`, reach[0].key)
		last := 0
		for i, indexes := range taken {
			var texts []string
			for _, at := range indexes {
				texts = append(texts, reach[at].json())
				last = at
			}
			if m.items[i].list {
				result = fmt.Appendf(result, `,"i%d":[%s]`, i, strings.Join(texts, ","))
			} else if !m.items[i].not {
				result = fmt.Appendf(result, `,"i%d":%s`, i, texts[0])
			}
		}
		results = append(results, string(result)+"}")
		start += last
	}
	slices.Sort(results)
	return results
}

// standing returns what is left of an output once each deletion has taken its result away.
func standing(t *testing.T, output []string) (results []string, deletions int) {
	t.Helper()
	for _, line := range output {
		result, isDeletion := strings.CutSuffix(line, `,"_deleted":true}`)
		if !isDeletion {
			results = append(results, line)
			continue
		}
		at := slices.Index(results, result+"}")
		if at < 0 {
			t.Fatalf("%s deletes nothing", line)
		}
		results = slices.Delete(results, at, at+1)
		deletions++
	}
	slices.Sort(results)
	return results, deletions
}

// randomEvents come up to disorder seconds late.
func randomEvents(r *rand.Rand, count, disorder int) (events []sample) {
	for id, now := 0, disorder; id < count; id++ {
		now += r.IntN(2)
		e := sample{id: id, key: r.IntN(2), second: now, kind: r.IntN(4), shop: r.IntN(3)}
		if r.IntN(4) == 0 {
			e.second -= r.IntN(disorder + 1)
		}
		events = append(events, e)
	}
	return events
}

func sendWithCrashes(r *rand.Rand, p *garnishtest.Tester, events []sample) {
	for len(events) > 0 {
		var texts []string
		for _, e := range events[:min(1+r.IntN(8), len(events))] {
			texts = append(texts, e.json())
		}
		events = events[len(texts):]
		p.Send("in", texts...)
		switch r.IntN(12) {
		case 0:
			p.Crash()
		case 1, 2, 3, 4:
			p.Advance(time.Second)
		case 5:
			p.Advance(40 * time.Second) // silence moves the watermark
		}
	}
	p.End()
}

func TestMatchesAreThoseOfAModel(t *testing.T) {
	found, undone := 0, 0
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 1))
		m := randomModel(r)
		disorder := []int{0, 3, 25}[r.IntN(3)]
		events := randomEvents(r, 160, disorder)
		watermark := []string{"", "", "", ", watermark: per_key, ttl: 1h"}[r.IntN(4)]
		p := garnishtest.Parse(t, fmt.Sprintf(`inputs: {in: {time: ts, lateness: %ds, late_limit: 26s}}
steps:
  - sequence: {key: k, %s%s}`, r.IntN(3), m.yaml(), watermark), garnishtest.Options{Tasks: 1 + r.IntN(3)})
		sendWithCrashes(r, p, events)
		got, deletions := standing(t, p.Output(""))
		if want := m.matches(events); !slices.Equal(got, want) {
			t.Fatalf("seed %d, %s%s:\ngot\n%s\nwant\n%s", seed, m.yaml(), watermark, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		found += len(got)
		undone += deletions
	}
	if found < 1000 || undone < 100 {
		t.Errorf("only %d matches and %d deletions were tried", found, undone)
	}
}

func TestALaterWindowCountsOnlyTheMatchesThatStand(t *testing.T) {
	for seed := range uint64(15) {
		r := rand.New(rand.NewPCG(seed, 2))
		m := randomModel(r)
		events := randomEvents(r, 160, 25)
		p := garnishtest.Parse(t, `inputs: {in: {time: ts, lateness: 1s, late_limit: 26s}}
steps:
  - sequence: {key: k, `+m.yaml()+`}
  - window: {tumble: 10s, compute: {n: {fn: count}}}`, garnishtest.Options{Tasks: 1 + r.IntN(3)})
		sendWithCrashes(r, p, events)
		counts := map[string]int{}
		for _, line := range p.Output("") {
			var w struct {
				Start   string `json:"window_start"`
				N       int
				Deleted bool `json:"_deleted"`
			}
			if err := json.Unmarshal([]byte(line), &w); err != nil {
				t.Fatal(err)
			}
			counts[w.Start] = w.N
			if w.Deleted {
				delete(counts, w.Start)
			}
		}
		total := 0
		for _, n := range counts {
			total += n
		}
		if want := len(m.matches(events)); total != want {
			t.Fatalf("seed %d, %s: the windows count %d matches, want %d", seed, m.yaml(), total, want)
		}
	}
}

func TestRevisedWindowsAreMatchedAsTheyStand(t *testing.T) {
	for seed := range uint64(15) {
		r := rand.New(rand.NewPCG(seed, 3))
		events := randomEvents(r, 200, 25)
		text := fmt.Sprintf(`inputs: {in: {time: ts, lateness: 0s, late_limit: 26s}}
steps:
  - window: {key: k, tumble: 3s, compute: {n: {fn: count}}}
  - remove: [_revision]
  - sequence: {key: k, within: 12s, match: [{name: a, when: n >= 3}, {not: n == 2}, {name: b, when: n < a.n, next: %t}]}`, seed%2 == 0)
		run := func(events []sample) []string {
			p := garnishtest.Parse(t, text, garnishtest.Options{Tasks: 1 + r.IntN(3)})
			sendWithCrashes(r, p, events)
			results, _ := standing(t, p.Output(""))
			return results
		}
		got := run(events)
		slices.SortStableFunc(events, func(a, b sample) int { return a.second - b.second })
		if want := run(events); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\ngot\n%s\nwant\n%s", seed, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}
