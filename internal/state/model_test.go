package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/garnish/internal/data/event"
)

// A cell is one address in the model: a piece, a timer or a meta value.
type cell struct {
	space      string
	kind       byte
	queue      byte
	at         event.Time
	key, piece string
}

type model map[cell]string

// sorted returns the cells that match, in the order of pieces and of timers.
func (m model) sorted(match func(cell) bool) []cell {
	var cells []cell
	for c := range m {
		if match(c) {
			cells = append(cells, c)
		}
	}
	slices.SortFunc(cells, func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.key, b.key), cmp.Compare(a.piece, b.piece))
	})
	return cells
}

var (
	modelSpaces = []string{"a", "b", ""}
	modelWords  = []string{"", "\x00", "\x00\x01", "\x00\xff", "a", "a\x00", "ab", "\xff", "\xff\xff"}
	modelTimes  = []event.Time{event.MinTime, -1, 0, 1, 2, 3, 255, 256, 1 << 40, event.MaxTime}
)

type change struct{ key, value []byte }

// A simulation does the same random things to a store and to a model.
type simulation struct {
	t           *testing.T
	random      *rand.Rand
	fs          *vfs.MemFS
	memoryBytes int64
	background  bool
	db          *DB
	store       *Store

	now, begun model
	commits    []model    // the last synced one, and all since
	logs       [][]change // the changelog as of each of them
}

func TestStoreAgreesWithModel(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &simulation{
				t: t, random: rand.New(rand.NewPCG(seed, 0)), fs: vfs.NewCrashableMem(),
				memoryBytes: []int64{1, 200 << 10, 1 << 20, 1 << 20}[seed%4], background: seed%3 == 0,
				now: model{}, begun: model{}, commits: []model{{}}, logs: [][]change{nil},
			}
			s.open()
			for range 4000 {
				s.step()
				check(t, s.store.Err())
			}
			s.commit()
			s.compare(s.store)
			s.replay(s.logs[len(s.logs)-1])
			s.replay(compacted(s.logs[len(s.logs)-1]))
		})
	}
}

func (s *simulation) open() {
	s.db = openDB(s.t, "state", Options{FS: s.fs})
	s.db.memoryBytes = s.memoryBytes
	s.db.minLogBytes = pick(s, []int64{0, 4 << 10, minLogBytes})
	if s.background {
		s.db.start = func(work func()) { go work() }
	}
	s.store = openTask(s.t, s.db, 255)
	s.store.undo.point = math.MaxUint32 - 300
}

func pick[T any](s *simulation, from []T) T { return from[s.random.IntN(len(from))] }

func (s *simulation) cell() cell {
	c := cell{space: pick(s, modelSpaces), piece: pick(s, modelWords)}
	c.kind = pick(s, []byte("kkkktttllm"))
	switch c.kind {
	case kindKeyed:
		c.key = pick(s, modelWords)
	case kindTimer:
		c.key, c.piece = pick(s, modelWords[:4]), pick(s, modelWords[:2])
		c.at, c.queue = pick(s, modelTimes), pick(s, []byte{0, 255})
	case kindMeta:
		c.space = ""
	}
	return c
}

func (s *simulation) step() {
	switch c, n := s.cell(), s.random.IntN(1000); {
	case n < 370:
		s.set(c)
	case n < 470:
		s.delete(c)
	case n < 680:
		s.read(c)
	case n < 780:
		s.walk(c)
	case n < 880:
		s.store.Begin()
		s.begun = maps.Clone(s.now)
	case n < 930:
		s.rollback()
	case n < 950:
		s.commit()
	case n < 970:
		s.commit()
		for _, r := range s.store.regions {
			if s.random.IntN(3) == 0 {
				r.startFlush()
			}
		}
	case n < 980:
		s.store.Space(c.space).Clear([]byte(c.key))
		maps.DeleteFunc(s.now, func(d cell, _ string) bool { return d.kind == kindKeyed && d.space == c.space && d.key == c.key })
	case n < 990:
		s.compareListings(s.store)
	case n < 993:
		check(s.t, s.store.Drop(c.space))
		maps.DeleteFunc(s.now, func(d cell, _ string) bool { return d.kind != kindMeta && d.space == c.space })
		s.begun = maps.Clone(s.now)
	case n < 995:
		s.store.Close()
		s.store = openTask(s.t, s.db, 255)
		s.resume(len(s.commits) - 1)
	case n < 999:
		s.crash()
	default:
		check(s.t, s.store.Wipe())
		s.commits, s.logs = []model{{}}, [][]change{nil}
		s.resume(0)
	}
}

func (s *simulation) set(c cell) {
	size := pick(s, []int{0, 1, 1, 1, 9, 9, 9, 100, 100, 600, 600, bigValueBytes})
	value := bytes.Repeat([]byte{byte(s.random.Uint32())}, size)
	s.now[c] = string(value)
	switch space, key, piece := s.store.Space(c.space), []byte(c.key), []byte(c.piece); c.kind {
	case kindKeyed:
		space.Set(key, piece, value)
	case kindLocal:
		space.Local().Set(piece, value)
	case kindTimer:
		space.Timers(c.queue).Set(c.at, key, piece, value)
	case kindMeta:
		s.store.SetMeta(c.piece, value)
	}
	clear(value)
}

func (s *simulation) delete(c cell) {
	_, known := s.now[c]
	delete(s.now, c)
	if known && c.kind == kindTimer && s.random.IntN(2) == 0 {
		s.store.Space(c.space).Timers(c.queue).Cancel(c.at, []byte(c.key), []byte(c.piece))
		return
	}
	switch space, key, piece := s.store.Space(c.space), []byte(c.key), []byte(c.piece); c.kind {
	case kindKeyed:
		space.Delete(key, piece)
	case kindLocal:
		space.Local().Delete(piece)
	case kindTimer:
		space.Timers(c.queue).Delete(c.at, key, piece)
	case kindMeta:
		s.store.SetMeta(c.piece, nil)
	}
}

func (s *simulation) read(c cell) {
	if c.kind == kindTimer && s.random.IntN(2) == 0 {
		s.pop(s.store, c)
	} else {
		s.get(s.store, c)
	}
}

func (s *simulation) get(store *Store, c cell) {
	var got []byte
	switch c.kind {
	case kindKeyed:
		got = store.Space(c.space).Get([]byte(c.key), []byte(c.piece))
	case kindLocal:
		got = store.Space(c.space).Local().Get([]byte(c.piece))
	case kindTimer:
		got, _ = store.Space(c.space).Timers(c.queue).Get(c.at, []byte(c.key), []byte(c.piece))
	case kindMeta:
		got = store.Meta(c.piece)
	}
	if want, ok := s.now[c]; string(got) != want || ok != (got != nil) {
		s.t.Fatalf("%#v is %.9q (nil: %v), want %.9q (present: %v)", c, got, got == nil, want, ok)
	}
}

// pop takes a timer that is due at c.at from c's queue.
func (s *simulation) pop(store *Store, c cell) bool {
	timers := store.Space(c.space).Timers(c.queue)
	queue := s.now.sorted(func(d cell) bool { return d.kind == kindTimer && d.space == c.space && d.queue == c.queue })
	next := event.MaxTime
	if len(queue) > 0 {
		next = queue[0].at
	}
	if s.random.IntN(2) == 0 && timers.Next() != next {
		s.t.Fatalf("the next timer is at %d, want %d", timers.Next(), next)
	}
	got, ok := timers.Pop(c.at)
	if ok != (len(queue) > 0 && next <= c.at) {
		s.t.Fatalf("Pop(%d) is %v with %d timers from %d", c.at, ok, len(queue), next)
	}
	if ok {
		want := queue[0]
		if got.At != want.at || string(got.Key) != want.key || string(got.Tag) != want.piece || string(got.Payload) != s.now[want] {
			s.t.Fatalf("popped %d %q %q %.9q, want %#v %.9q", got.At, got.Key, got.Tag, got.Payload, want, s.now[want])
		}
		delete(s.now, want)
	}
	return ok
}

// walk goes through pieces from c on, and changes the store as it goes.
func (s *simulation) walk(c cell) {
	pieces := s.store.Space(c.space).Pieces([]byte(c.key), []byte(c.piece))
	if c.kind == kindLocal {
		pieces = s.store.Space(c.space).Local().Pieces([]byte(c.piece))
	} else if c.kind != kindKeyed {
		return
	}
	ahead := func(d cell) bool {
		return d.kind == c.kind && d.space == c.space && d.key == c.key && d.piece >= c.piece
	}
	for piece, value := range pieces {
		want := s.now.sorted(ahead)
		if len(want) == 0 || want[0].piece != string(piece) || s.now[want[0]] != string(value) {
			s.t.Fatalf("from %#v came %q = %.9q, want the first of %#v", c, piece, value, want)
		}
		c.piece = string(piece) + "\x00"
		other := c
		other.piece = pick(s, modelWords)
		switch s.random.IntN(20) {
		case 0, 1, 2:
			s.set(other)
		case 3, 4:
			s.delete(other)
		case 5:
			s.commit()
		case 6:
			s.rollback()
		case 7:
			s.walk(s.cell())
		case 8:
			return
		}
	}
	if missed := s.now.sorted(ahead); len(missed) > 0 {
		s.t.Fatalf("missed %#v", missed)
	}
}

func (s *simulation) rollback() {
	s.store.Rollback()
	s.now = maps.Clone(s.begun)
}

func (s *simulation) commit() {
	log := s.logs[len(s.logs)-1]
	for key, value := range s.store.Changes() {
		log = append(log, change{slices.Clone(key), slices.Clone(value)})
	}
	sync := s.random.IntN(3) == 0
	check(s.t, s.store.Commit(sync))
	if m := s.store.memory; s.store.Dirty() || s.store.Full() || m.tableBytes+m.flushingBytes > s.memoryBytes {
		s.t.Fatalf("after a commit the memory is %+v, under a limit of %d", m, s.memoryBytes)
	}
	if sync {
		s.commits, s.logs = nil, nil
	}
	s.begun = maps.Clone(s.now)
	s.commits, s.logs = append(s.commits, s.begun), append(s.logs, log)
}

// crash loses unsynced writes. What is left must be a whole commit, and no
// older than the last synced one.
func (s *simulation) crash() {
	s.fs = s.fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: pick(s, []int{0, 50, 100}), RNG: s.random})
	check(s.t, s.db.Close())
	s.open()
	found := dump(s.t, s.store)
	for i, log := range s.logs {
		if maps.Equal(found, latest(log)) {
			s.commits, s.logs = s.commits[i:i+1], s.logs[i:i+1]
			s.resume(0)
			return
		}
	}
	s.t.Fatalf("after a crash the store is none of its last %d commits", len(s.logs))
}

func (s *simulation) resume(commit int) {
	s.now, s.begun = maps.Clone(s.commits[commit]), s.commits[commit]
	s.compare(s.store)
}

func (s *simulation) replay(log []change) {
	store := openTask(s.t, s.db, 256)
	defer store.Close()
	check(s.t, store.Wipe())
	for _, c := range log {
		store.Restore(c.key, c.value)
		if s.random.IntN(50) == 0 {
			check(s.t, store.Commit(false))
		}
	}
	check(s.t, store.Commit(false))
	s.compare(store)
	if !maps.Equal(dump(s.t, store), dump(s.t, s.store)) {
		s.t.Fatal("the replayed store differs from its source")
	}
}

// compare reads the whole of a store that has nothing to roll back.
func (s *simulation) compare(store *Store) {
	s.compareListings(store)
	for _, c := range s.now.sorted(func(c cell) bool { return c.kind != kindTimer }) {
		s.get(store, c)
	}
	before := maps.Clone(s.now)
	for _, space := range modelSpaces {
		for _, queue := range []byte{0, 255} {
			for more := true; more; {
				more = s.pop(store, cell{space: space, queue: queue, at: event.MaxTime})
			}
		}
	}
	store.Rollback()
	s.now = before
}

func (s *simulation) compareListings(store *Store) {
	var spaces []string
	for _, space := range slices.Sorted(slices.Values(modelSpaces)) {
		var got, want []string
		for _, c := range s.now.sorted(func(c cell) bool { return c.kind != kindMeta && c.space == space }) {
			spaces = append(spaces, space)
			if c.kind == kindKeyed {
				want = append(want, c.key)
			}
		}
		for key := range store.Space(space).Keys() {
			got = append(got, string(key))
		}
		slices.Sort(want)
		if !slices.Equal(got, slices.Compact(want)) {
			s.t.Fatalf("the keys of %q are %q, want %q", space, got, want)
		}
	}
	if got, want := store.Spaces(), slices.Compact(spaces); !slices.Equal(got, want) {
		s.t.Fatalf("the spaces are %q, want %q", got, want)
	}
}

// latest returns what a changelog adds up to.
func latest(log []change) map[string]string {
	values := map[string]string{}
	for _, c := range log {
		switch a, _ := parseAddress(c.key); {
		case a.kind == kindDrop:
			maps.DeleteFunc(values, func(key, _ string) bool { return key[:spaceBytes] == string(a.rest) })
		case c.value == nil:
			delete(values, string(c.key))
		default:
			values[string(c.key)] = string(c.value)
		}
	}
	return values
}

// compacted keeps the last record of each key, unless it is a delete.
func compacted(log []change) []change {
	var kept []change
	seen := map[string]bool{}
	for _, c := range slices.Backward(log) {
		if !seen[string(c.key)] && c.value != nil {
			kept = append(kept, c)
		}
		seen[string(c.key)] = true
	}
	slices.Reverse(kept)
	return kept
}
