package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
)

// modelRow is a version in the naive model.
type modelRow struct {
	time     event.Time
	deleted  bool
	json     string
	group    string // empty for null
	network  netip.Prefix
	prefix   string
	from, to int
}

// model is a table as a map of sorted histories. It forgets nothing.
type model struct {
	keys      map[int][]modelRow
	versioned bool
	retain    event.Time
	greatest  event.Time
}

var modelIndexes = []Index{
	{},
	{Columns: []string{"group"}},
	{Columns: []string{"group", "a.prefix"}},
	{Columns: []string{"net"}, Match: CIDR},
	{Columns: []string{"a.prefix"}, Match: Prefix},
	{Columns: []string{"from", "to"}, Match: Range},
	{Match: Prefix},
}

const modelKeys = 40

func (m model) clone() model {
	m.keys = maps.Clone(m.keys)
	return m
}

func (m *model) put(key int, row modelRow) {
	if !m.versioned {
		row.time = event.MinTime
	}
	m.greatest = max(m.greatest, row.time)
	history := slices.DeleteFunc(slices.Clone(m.keys[key]), func(old modelRow) bool { return old.time == row.time })
	history = append(history, row)
	slices.SortFunc(history, func(a, b modelRow) int { return cmp.Compare(a.time, b.time) })
	m.keys[key] = history
}

func (m model) at(key int, at event.Time) (modelRow, bool) {
	for _, row := range slices.Backward(m.keys[key]) {
		if row.time <= at {
			return row, true
		}
	}
	return modelRow{deleted: true}, false
}

func (m model) horizon() event.Time {
	if m.retain == 0 || m.greatest == event.MinTime {
		return event.MinTime
	}
	return m.greatest - m.retain
}

func (m model) byKey(key int, at event.Time) (modelRow, Reason) {
	row, ok := m.at(key, max(at, m.horizon()))
	switch {
	case m.keys[key] == nil:
		return row, UnknownKey
	case !ok:
		return row, NotYetValid
	case row.time > at:
		return row, HistoryExpired
	case row.deleted:
		return row, Deleted
	}
	return row, Hit
}

// rank says whether a row matches a query, and how well: less is better.
func (r modelRow) rank(key, index int, query string) (int, bool) {
	switch index {
	case 1:
		return 0, r.group != "" && r.group == query
	case 2:
		return 0, r.group != "" && composite(r.group, r.prefix) == query
	case 3:
		return -r.network.Bits(), r.network.Contains(netip.MustParseAddr(query))
	case 4:
		return -len(r.prefix), strings.HasPrefix(query, r.prefix)
	case 5:
		point, _ := strconv.Atoi(query)
		return r.to - r.from, r.from <= point && point <= r.to
	}
	return -len(strconv.Itoa(key)), strings.HasPrefix(query, strconv.Itoa(key))
}

func (m model) search(index int, query string, at event.Time) (best string, all []string) {
	bestRank := 0
	for key := range modelKeys {
		if row, _ := m.at(key, at); !row.deleted && at >= m.horizon() {
			if rank, ok := row.rank(key, index, query); ok {
				all = append(all, row.json)
				if best == "" || rank < bestRank {
					best, bestRank = row.json, rank
				}
			}
		}
	}
	return best, all
}

func composite(parts ...string) string {
	var key []byte
	for _, part := range parts {
		key, _ = event.AppendKeyPart(key, event.AppendString(nil, part), 0)
	}
	return string(key)
}

func randomQuery(random *rand.Rand, index int) string {
	group, text := fmt.Sprint("g", random.IntN(8)), "p"+strconv.FormatInt(int64(8+random.IntN(8)), 2)
	switch index {
	case 1:
		return group
	case 2:
		return composite(group, text[:random.IntN(3)])
	case 3:
		return fmt.Sprintf([]string{"10.%d.%d.1", "2001:%d:%d::1"}[random.IntN(2)], random.IntN(3), random.IntN(3))
	case 4:
		return text
	case 5:
		return strconv.Itoa(random.IntN(130) - 50)
	}
	return strconv.Itoa(random.IntN(modelKeys + 2))
}

func randomRow(random *rand.Rand, key int, at event.Time) modelRow {
	if random.IntN(6) == 0 {
		return modelRow{time: at, deleted: true}
	}
	address := netip.MustParseAddr(randomQuery(random, 3))
	r := modelRow{
		time: at, group: randomQuery(random, 1), prefix: randomQuery(random, 4)[:random.IntN(6)], from: random.IntN(100) - 50,
		network: netip.PrefixFrom(address, address.BitLen()/4*random.IntN(5)),
	}
	r.to = r.from + random.IntN(30)
	group := strconv.Quote(r.group)
	if random.IntN(8) == 0 {
		r.group, group = "", "null"
	}
	r.json = fmt.Sprintf(`{"id":%d,"group":%s,"net":"%s","a":{"prefix":%q},"from":%d,"to":%d,"pad":%q}`,
		key, group, r.network, r.prefix, r.from, r.to, strings.Repeat("x", random.IntN(1<<random.IntN(13))))
	return r
}

// agree compares a view with the model on random queries.
func (m model) agree(view View, random *rand.Rand, indexes int, now event.Time) error {
	var arena event.Arena
	for index := range indexes {
		queries := make([]Query, 2)
		if index == 0 {
			queries = make([]Query, groupSize+6)
		}
		for i := range queries {
			queries[i] = Query{Key: []byte(randomQuery(random, index)), At: event.MaxTime}
			if random.IntN(3) > 0 {
				queries[i].At = event.Time(random.Int64N(int64(now) + 20))
			}
		}
		guesses := slices.Clone(queries)
		if err := errors.Join(view.Lookup(index, queries, &arena), view.(Guesser).Guess(index, guesses, &arena)); err != nil {
			return err
		}
		for i, q := range queries {
			if guess := guesses[i].Miss; guess != q.Miss && (guess != Hit || q.Miss != UnknownKey) {
				return fmt.Errorf("index %d, %q at %d: the guess is %v and the answer %v", index, q.Key, q.At, guess, q.Miss)
			}
			if index == 0 {
				key, _ := strconv.Atoi(string(q.Key))
				if row, reason := m.byKey(key, q.At); reason != q.Miss || reason == Hit && (row.json != string(q.Row) || row.time != q.Since) {
					return fmt.Errorf("key %d at %d: got %v %.90s since %d, want %v %.90s since %d", key, q.At, q.Miss, q.Row, q.Since, reason, row.json, row.time)
				}
				continue
			}
			best, all := m.search(index, string(q.Key), q.At)
			if best != string(q.Row) || (q.Miss == Hit) != (best != "") {
				return fmt.Errorf("index %d, %q at %d: got %v %.90s, want %.90s", index, q.Key, q.At, q.Miss, q.Row, best)
			}
			rows, err := view.LookupAll(nil, index, &q, &arena)
			if err != nil || !slices.EqualFunc(rows, all, func(a []byte, b string) bool { return string(a) == b }) {
				return errors.Join(err, fmt.Errorf("index %d, %q at %d: got %d rows, want %d", index, q.Key, q.At, len(rows), len(all)))
			}
		}
	}
	return nil
}

// history drives a table and the model through the same random changes.
type history struct {
	*testing.T
	random  *rand.Rand
	config  Config
	stamped bool
	steps   int
	table   *Table
	now     event.Time
	commits int

	model model
}

func TestAgreesWithModel(t *testing.T) {
	places := map[string]int64{"memory": 1 << 30, "rows on disk": 64 << 10, "all on disk": 0}
	for name, budget := range places {
		for seed := range uint64(8) {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				t.Parallel()
				h := history{T: t, random: rand.New(rand.NewPCG(seed, uint64(budget))), now: 1, steps: 30, stamped: seed%4 == 3}
				h.config = Config{
					Name: "t", Key: []string{"id"}, Versioned: seed%4 > 0, Indexes: modelIndexes,
					Budget: NewBudget(budget), Dir: t.TempDir(), Keep: seed >= 4,
				}
				if seed%4 == 2 {
					h.config.Retain = 60 * time.Nanosecond
				}
				if budget == 0 {
					h.config.Indexes = modelIndexes[:5] // ranges need memory
					h.steps = 15
				}
				h.run()
			})
		}
	}
}

func (h *history) run() {
	h.model = model{keys: map[int][]modelRow{}, versioned: h.config.Versioned, retain: event.Time(h.config.Retain), greatest: event.MinTime}
	h.table = mustOpen(h.T, h.config)
	for step := 0; step < h.steps && !h.Failed(); step++ {
		view, before, now, random := h.table.View(), h.model, h.now, rand.New(rand.NewPCG(h.random.Uint64(), 0))
		var readers sync.WaitGroup
		readers.Go(func() {
			if err := errors.Join(before.agree(view, random, len(h.config.Indexes), now), h.table.Sync()); err != nil {
				h.Errorf("step %d, while writing: %v", step, err)
			}
		})
		h.write()
		readers.Wait()
		must(h.T, before.agree(view, h.random, len(h.config.Indexes), now))
		h.checkChanged(view, before)
		h.checkSpans(view, before)
		if h.config.Keep && h.random.IntN(5) == 0 {
			h.restart()
		}
		must(h.T, h.model.agree(h.table.View(), h.random, len(h.config.Indexes), h.now))
		h.checkRows()
	}
	must(h.T, h.table.Close())
	if b := h.config.Budget; b.used.Load() != 0 || b.pinned != 0 {
		h.Errorf("the closed table holds %d bytes of the budget, %d pinned", b.used.Load(), b.pinned)
	}
}

// write changes the table through one writer, which it commits or aborts.
func (h *history) write() {
	h.now += 10
	next, replace := h.model.clone(), h.stamped || h.random.IntN(8) == 0
	var w *Writer
	if replace {
		options := ReplaceOptions{MaxShrink: 1}
		next.keys, next.greatest = map[int][]modelRow{}, event.MinTime
		if h.stamped {
			options.Stamp, next.versioned = h.now, false
		}
		w = h.table.Replace(options)
	} else {
		w = h.table.Update()
	}
	for range h.random.IntN(50) {
		key, at := h.random.IntN(modelKeys), h.now-event.Time(h.random.Int64N(min(int64(h.now), 1<<h.random.IntN(9))))
		row := randomRow(h.random, key, at)
		must(h.T, w.Put([]Row{{Key: []byte(strconv.Itoa(key)), JSON: []byte(row.json), Time: at, Deleted: row.deleted}}))
		next.put(key, row)
		latest, err := w.Latest([]byte(strconv.Itoa(key)), new(event.Arena))
		if want, _ := next.at(key, event.MaxTime); err != nil || string(latest.JSON) != want.json {
			h.Fatalf("Latest(%d) = %.90s, %v; want %.90s", key, latest.JSON, err, want.json)
		}
	}
	if !replace && h.random.IntN(12) == 0 {
		must(h.T, w.Truncate(h.now, 0))
		for key := range next.keys {
			if row, _ := next.at(key, event.MaxTime); !row.deleted {
				next.put(key, modelRow{time: h.now, deleted: true})
			}
		}
	}
	if h.random.IntN(10) == 0 {
		w.Abort()
		return
	}
	view := h.table.View()
	_, err := w.Commit([]byte(strconv.Itoa(h.commits + 1)))
	must(h.T, err)
	if replace {
		next = h.afterSnapshot(next)
	}
	if !replace || view != h.table.View() {
		h.model = next
	}
	h.commits++
}

func (h *history) afterSnapshot(snapshot model) model {
	if !h.stamped || h.commits == 0 {
		snapshot.versioned = h.config.Versioned
		for key := range h.model.keys {
			if snapshot.keys[key] == nil {
				snapshot.put(key, modelRow{time: event.MinTime, deleted: true})
			}
		}
		return snapshot
	}
	next := h.model.clone()
	for key := range modelKeys {
		row, _ := snapshot.at(key, event.MaxTime)
		if old, _ := next.at(key, event.MaxTime); old.json != row.json {
			row.time = h.now
			next.put(key, row)
		}
	}
	return next
}

// restart closes and reopens the table, or opens a copy of its folder as a crash
// in the middle of a later write would leave it.
func (h *history) restart() {
	if h.random.IntN(2) == 0 {
		must(h.T, h.table.Sync())
		w := h.table.Update()
		must(h.T, w.Put([]Row{{Key: []byte("1"), JSON: []byte(`{"lost":"` + strings.Repeat("x", bufferBytes) + `"}`), Time: h.now}}))
		_, err := w.Commit([]byte("lost"))
		must(h.T, err)
		copied := filepath.Join(h.TempDir(), "copy")
		must(h.T, os.CopyFS(copied, os.DirFS(h.config.Dir)))
		logs, _ := filepath.Glob(filepath.Join(copied, "*"+logSuffix))
		for _, path := range logs {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(`{"lost"`)) {
				must(h.T, os.Truncate(path, int64(len(data)-h.random.IntN(1000))))
			}
		}
		h.config.Dir = copied
	}
	must(h.T, h.table.Close())
	if h.random.IntN(3) == 0 && h.config.Budget.limit > 0 {
		h.config.Indexes = modelIndexes[:4+h.random.IntN(4)]
	}
	h.table = mustOpen(h.T, h.config)
	if got := string(h.table.Checkpoint()); h.commits > 0 && got != strconv.Itoa(h.commits) {
		h.Fatalf("restored checkpoint %q, want %d", got, h.commits)
	}
}

func (h *history) checkChanged(since View, before model) {
	var changed [2]map[string]bool
	for index := range changed {
		keys, _, known := h.table.View().Changed(index, since)
		if !known {
			h.Fatalf("changes to index %d are not known", index)
		}
		changed[index] = map[string]bool{}
		for key := range keys {
			changed[index][string(key)] = true
		}
	}
	for key := range modelKeys {
		for at := max(0, before.horizon(), h.model.horizon()); at <= h.now; at += 3 {
			old, oldReason := before.byKey(key, at)
			row, reason := h.model.byKey(key, at)
			if (old.json != row.json || oldReason != reason) && !changed[0][strconv.Itoa(key)] {
				h.Fatalf("key %d changed at %d unreported", key, at)
			}
			for _, group := range []string{old.group, row.group} {
				if old.json != row.json && group != "" && !changed[1][group] {
					h.Fatalf("group %s changed at %d unreported", group, at)
				}
			}
		}
	}
}

// checkSpans holds ChangedSpans to the model.
func (h *history) checkSpans(since View, before model) {
	for index := 3; index < len(h.config.Indexes); index++ {
		changed, _, known := h.table.View().(Spanner).ChangedSpans(index, since)
		var spans []Span
		for s := range changed {
			spans = append(spans, Span{s.Domain, bytes.Clone(s.From), bytes.Clone(s.To)})
		}
		for range 30 {
			query := randomQuery(h.random, index)
			at := max(event.Time(h.random.Int64N(int64(h.now)+1)), before.horizon(), h.model.horizon())
			old, _ := before.search(index, query, at)
			row, _ := h.model.search(index, query, at)
			held := slices.ContainsFunc(spans, func(s Span) bool {
				point, ok := AppendPoint(nil, []byte(query), s.Domain)
				return ok && bytes.Compare(s.From, point) <= 0 && (bytes.Compare(point, s.To) < 0 || bytes.HasPrefix(point, s.To))
			})
			if !known || old != row && !held {
				h.Fatalf("index %d: %s changed at %d unreported", index, query, at)
			}
		}
	}
}

func (h *history) checkRows() {
	want, got := map[string]string{}, map[string]string{}
	for key := range modelKeys {
		if row, _ := h.model.at(key, event.MaxTime); !row.deleted {
			want[strconv.Itoa(key)] = row.json
		}
	}
	for row, err := range h.table.Rows() {
		must(h.T, err)
		got[string(row.Key)] += string(row.JSON)
	}
	if rows := h.table.Stats().Rows; !maps.Equal(got, want) || rows != int64(len(want)) {
		h.Fatalf("Rows yields %d and Stats counts %d, want %d", len(got), rows, len(want))
	}
}
