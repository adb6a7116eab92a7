package window_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Tests keep time in seconds from origin, which is a multiple of every period they use.
var origin = time.Unix(1_700_000_000/2520*2520, 0).UTC()

func stamp(seconds int) string {
	return origin.Add(time.Duration(seconds) * time.Second).Format(time.RFC3339)
}

// reading is an event.
type reading struct {
	key       string
	at, value int
}

func (r reading) json(more string) string {
	return fmt.Sprintf(`{"k":%q,"ts":%q,"v":%d%s}`, r.key, stamp(r.at), r.value, more)
}

// history returns readings that are mostly in order, with gaps and stragglers.
func history(random *rand.Rand, count int) (readings []reading) {
	for now := 0; len(readings) < count; now += random.IntN(3) {
		if random.IntN(25) == 0 {
			now += random.IntN(60)
		}
		behind := []int{0, 0, random.IntN(4), random.IntN(40)}[random.IntN(4)]
		readings = append(readings, reading{string(rune('a' + random.IntN(3))), now - behind, random.IntN(7) - 2})
	}
	return readings
}

// model is the naive window step: each window keeps all its events.
type model struct {
	size, every, gap, count int
	lateness, allowLate     int
	perKey, early           bool
	small                   bool // it has no distinct and no list, so that windows can be inline

	newest map[string]int // by key, or under "" for all
	open   []*pile
	out    []string
	late   int
}

type pile struct {
	key        string
	start, end int
	readings   []reading
	reported   bool // since it last changed
}

const computes = `{n: {fn: count}, sum: {fn: sum, of: v}, min: {fn: min, of: v}, max: {fn: max, of: v},
  first: {fn: first, of: v}, last: {fn: last, of: v}, ` + largeComputes + `
  positive: {fn: count, where: v > 0}, highest: {fn: top, of: v, n: 3}, lowest: {fn: bottom, of: v},
  median: {fn: percentile, of: v, p: 0.5}}`

const largeComputes = "kinds: {fn: distinct, of: v}, all: {fn: list, of: v}, about: {fn: approx_distinct, of: v},"

func (m *model) settings() string {
	text := "key: k, compute: " + computes
	if m.small {
		text = strings.Replace(text, largeComputes, "", 1)
	}
	switch {
	case m.count > 0:
		text += fmt.Sprintf(", count: %d", m.count)
	case m.gap > 0:
		text += fmt.Sprintf(", session: %ds", m.gap)
	case m.every == 0:
		text += fmt.Sprintf(", tumble: %ds", m.size)
	default:
		text += fmt.Sprintf(", slide: {size: %ds, every: %ds}", m.size, m.every)
	}
	if m.allowLate > 0 {
		text += fmt.Sprintf(", allow_late: %ds", m.allowLate)
	}
	if m.early {
		text += ", early: 2s"
	}
	if m.perKey {
		text += ", watermark: per_key"
	}
	return text
}

const never = 1 << 40

func (m *model) clockOf(key string) string {
	if m.perKey {
		return key
	}
	return ""
}

func (m *model) watermark(key string) int {
	if newest, ok := m.newest[m.clockOf(key)]; ok {
		return newest - m.lateness
	}
	return -never
}

func (m *model) add(r reading) {
	var taken bool
	switch {
	case m.count > 0:
		taken = m.addCounted(r)
	case m.gap > 0:
		taken = m.addToSession(r)
	default:
		taken = m.addToGrid(r)
	}
	if !taken {
		m.late++
	}
	m.pass(m.watermark)
	m.see(r.key, r.at)
}

// see moves the watermark as an event does, whether or not it reaches the step.
func (m *model) see(key string, at int) {
	if m.newest == nil {
		m.newest = map[string]int{}
	}
	m.newest[m.clockOf(key)] = max(at, m.watermark(key)+m.lateness)
	m.pass(m.watermark)
}

func (m *model) addToGrid(r reading) (taken bool) {
	for start := r.at - m.size + 1; start <= r.at; start++ {
		if start%cmp.Or(m.every, m.size) != 0 || start+m.size+m.allowLate <= m.watermark(r.key) {
			continue
		}
		i := slices.IndexFunc(m.open, func(p *pile) bool { return p.key == r.key && p.start == start })
		if i < 0 {
			i, m.open = len(m.open), append(m.open, &pile{key: r.key, start: start, end: start + m.size})
		}
		m.open[i].readings, m.open[i].reported, taken = append(m.open[i].readings, r), false, true
	}
	return taken
}

func (m *model) addToSession(r reading) bool {
	merged := &pile{key: r.key, start: r.at, end: r.at + m.gap}
	touches := func(p *pile) bool { return p.key == r.key && p.start < r.at+m.gap && r.at < p.end }
	for _, p := range m.open {
		if touches(p) {
			merged.start, merged.end, merged.readings = min(merged.start, p.start), max(merged.end, p.end), append(merged.readings, p.readings...)
		}
	}
	if merged.end+m.allowLate <= m.watermark(r.key) {
		return false
	}
	merged.readings = append(merged.readings, r)
	m.open = append(slices.DeleteFunc(m.open, touches), merged)
	return true
}

func (m *model) addCounted(r reading) bool {
	i := slices.IndexFunc(m.open, func(p *pile) bool { return p.key == r.key })
	if i < 0 {
		i, m.open = len(m.open), append(m.open, &pile{key: r.key, end: never})
	}
	m.open[i].readings = append(m.open[i].readings, r)
	if len(m.open[i].readings) == m.count {
		m.out, m.open = append(m.out, m.result(m.open[i], true)), slices.Delete(m.open, i, i+1)
	}
	return true
}

func (m *model) pass(watermark func(key string) int) {
	m.open = slices.DeleteFunc(m.open, func(p *pile) bool {
		closes := p.end+m.allowLate <= watermark(p.key)
		if closes || p.end <= watermark(p.key) && !p.reported {
			m.out, p.reported = append(m.out, m.result(p, closes)), true
		}
		return closes
	})
}

func (m *model) end() { m.pass(func(string) int { return 2 * never }) }

// take returns the results since the last call, sorted.
func (m *model) take() (out []string) {
	out, m.out = m.out, nil
	slices.Sort(out)
	return out
}

func (m *model) result(p *pile, final bool) string {
	sorted := slices.SortedStableFunc(slices.Values(p.readings), func(a, b reading) int { return a.at - b.at })
	var values []int
	var sum, positive int
	for _, r := range sorted {
		values, sum = append(values, r.value), sum+r.value
		if r.value > 0 {
			positive++
		}
	}
	start, end := stamp(p.start), stamp(min(p.end, never/1000))
	if m.count > 0 {
		start, end = stamp(sorted[0].at), stamp(sorted[len(sorted)-1].at)[:19]+".001Z"
	}
	list, _ := json.Marshal(values)
	text := fmt.Sprintf(`{"k":%q,"window_start":%q,"window_end":%q,"n":%d,"sum":%d,"min":%d,"max":%d,"first":%d,"last":%d`,
		p.key, start, end, len(values), sum, slices.Min(values), slices.Max(values), values[0], values[len(values)-1])
	if !m.small {
		text += fmt.Sprintf(`,"kinds":%[1]d,"all":%[2]s,"about":%[1]d`, len(slices.Compact(slices.Sorted(slices.Values(values)))), list)
	}
	slices.Sort(values)
	lowest, median := values[0], values[(len(values)-1)/2]
	slices.Reverse(values)
	highest, _ := json.Marshal(values[:min(len(values), 3)])
	text += fmt.Sprintf(`,"positive":%d,"highest":%s,"lowest":%d,"median":%d`, positive, highest, lowest, median)
	if m.early || m.allowLate > 0 {
		text += fmt.Sprintf(`,"_final":%t`, final)
	}
	return text + "}"
}
