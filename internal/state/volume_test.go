package state

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"example.com/garnish/internal/data/event"
)

// These tests have enough state for segments of many parts, and for merges of merges.

// A sessionJob keeps a few pieces for each key, until a timer lets them go.
type sessionJob struct {
	t      *testing.T
	store  *Store
	random *rand.Rand
	now    event.Time
	counts map[string]int
}

func (j *sessionJob) take(keys int, life event.Time) {
	space := j.store.Space("s")
	timers := space.Timers(0)
	j.now++
	j.store.Begin()
	key := fmt.Appendf(nil, "key\x00%d", j.random.IntN(keys))
	if j.random.IntN(10) == 0 {
		key = []byte("hot")
	}
	count := j.counts[string(key)]
	if last := space.Get(key, numbered(nil, count-1)); (last != nil) != (count > 0) {
		j.t.Fatalf("%q has had %d events, and the last is %q: %v", key, count, last, j.store.Err())
	}
	space.Set(key, numbered(nil, count), bytes.Repeat(key, 4))
	if count == 0 {
		timers.Set(j.now+life-event.Time(j.random.IntN(500)), key, nil, key)
	}
	j.counts[string(key)]++
	for timer, ok := timers.Pop(j.now); ok; timer, ok = timers.Pop(j.now) {
		j.expire(timer)
	}
	if j.store.Full() || j.now%1000 == 0 {
		check(j.t, j.store.Commit(false))
	}
}

func (j *sessionJob) expire(timer Timer) {
	space, found := j.store.Space("s"), 0
	for piece := range space.Pieces(timer.Key, nil) {
		space.Delete(timer.Key, piece)
		found++
	}
	if want := j.counts[string(timer.Payload)]; found != want || found == 0 {
		j.t.Fatalf("%q has %d pieces, want %d: %v", timer.Key, found, want, j.store.Err())
	}
	delete(j.counts, string(timer.Key))
}

func folderBytes(t *testing.T, fs vfs.FS, extension string) (total int64) {
	names, err := fs.List("state/tasks/0")
	check(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, extension) {
			info, err := fs.Stat("state/tasks/0/" + name)
			check(t, err)
			total += info.Size()
		}
	}
	return total
}

func TestStateBeyondMemoryIsWholeAndGivesItsDiskBack(t *testing.T) {
	fs := vfs.NewMem()
	j := &sessionJob{t: t, random: rand.New(rand.NewPCG(1, 1)), counts: map[string]int{}}
	var db *DB
	for run, memory := range []int64{1 << 20, 16 << 20, 512 << 10, 2 << 20} {
		db = openDB(t, "state", Options{FS: fs})
		db.memoryBytes, db.minLogBytes = memory, 256<<10
		if run%2 == 0 {
			db.start = func(work func()) { go work() }
		}
		j.store = openTask(t, db, 0)
		for range 30_000 {
			j.take(40_000, 70_000)
			if m := j.store.memory; m.tableBytes+m.flushingBytes > memory {
				t.Fatalf("the memory is %+v under a limit of %d", m, memory)
			}
		}
		check(t, j.store.Commit(false))
		if run < 3 {
			check(t, db.Close())
		}
	}
	before := folderBytes(t, fs, "")
	timers := j.store.Space("s").Timers(0)
	for timer, ok := timers.Pop(event.MaxTime); ok; timer, ok = timers.Pop(event.MaxTime) {
		j.expire(timer)
		if j.store.Full() {
			check(t, j.store.Commit(false))
		}
	}
	for range 8 {
		check(t, j.store.Commit(false))
	}
	if after := folderBytes(t, fs, ""); len(j.counts) > 0 || len(j.store.Spaces()) > 0 || before < 3*minGarbageBytes || after > minGarbageBytes*3/2 {
		t.Errorf("%d keys never expired, and %d of %d bytes are left", len(j.counts), after, before)
	}
}

// countWrites adds up what is written to files with an extension.
type countWrites struct {
	vfs.FS
	extension string
	bytes     *atomic.Int64
}

type countedFile struct {
	vfs.File
	bytes *atomic.Int64
}

func (c countWrites) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := c.FS.Create(name, category)
	if err != nil || !strings.HasSuffix(name, c.extension) {
		return file, err
	}
	return countedFile{file, c.bytes}, nil
}

func (f countedFile) Write(p []byte) (int, error) {
	f.bytes.Add(int64(len(p)))
	return f.File.Write(p)
}

func TestStateThatFitsInMemoryStaysInAShortLog(t *testing.T) {
	fs := vfs.NewMem()
	var segmentBytes atomic.Int64
	options := Options{FS: countWrites{fs, segmentExtension, &segmentBytes}}
	db := openDB(t, "state", options)
	db.minLogBytes = 64 << 10
	j := &sessionJob{t: t, store: openTask(t, db, 0), random: rand.New(rand.NewPCG(2, 2)), counts: map[string]int{}}
	for range 60_000 {
		j.take(1_000_000, 2000)
	}
	want := dump(t, j.store)
	var size int64
	for key, value := range want {
		size += int64(len(key) + len(value))
	}
	if logBytes := folderBytes(t, fs, ".log"); segmentBytes.Load() > 0 || logBytes > 8*size {
		t.Errorf("%d bytes of state have a log of %d, and segments of %d", size, logBytes, segmentBytes.Load())
	}
	check(t, db.Close())
	if got := dump(t, openTask(t, openDB(t, "state", options), 0)); !maps.Equal(got, want) {
		t.Errorf("%d keys came back as %d", len(want), len(got))
	}
}

func TestTimersInOrderAreStoredOnceAndGoWithTheirSegments(t *testing.T) {
	fs := vfs.NewMem()
	var segmentBytes atomic.Int64
	db := openDB(t, "state", Options{FS: countWrites{fs, segmentExtension, &segmentBytes}})
	db.memoryBytes = 1 << 20
	store := openTask(t, db, 0)
	timers := store.Space("s").Timers(0)
	const count, life, timerBytes = 150_000, 50_000, 8 + 8 + 2 + 16
	for n := range event.Time(count) {
		store.Begin()
		timers.Set(n, fmt.Appendf(nil, "%8d", n), nil, make([]byte, 16))
		if timer, ok := timers.Pop(n - life); ok != (n >= life) || ok && timer.At != n-life {
			t.Fatalf("at %d came %v, %t", n, timer, ok)
		}
		if store.Full() {
			check(t, store.Commit(false))
		}
	}
	written, kept := segmentBytes.Load(), folderBytes(t, fs, segmentExtension)
	if written > count*timerBytes*5/4 || kept > life*timerBytes*3/2 {
		t.Errorf("%d bytes of segments were written, and %d are kept", written, kept)
	}
}

func countReads(reads *atomic.Int64) vfs.FS {
	return errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt {
			reads.Add(1)
		}
		return nil
	}))
}

func TestNewKeysCostFewReads(t *testing.T) {
	var reads atomic.Int64
	fs := countReads(&reads)
	db := openDB(t, "state", Options{FS: fs})
	db.memoryBytes = 2 << 20
	store := openTask(t, db, 0)
	const keys = 60_000
	for n := range keys {
		store.Begin()
		store.Space("s").Set(numbered(nil, n), nil, nil)
		if store.Full() {
			check(t, store.Commit(false))
		}
	}
	check(t, store.Commit(false))
	check(t, db.Close())
	space := openTask(t, openDB(t, "state", Options{FS: fs}), 0).Space("s")
	reads.Store(0)
	for n := range keys {
		space.Get(numbered(nil, keys+n), nil)
	}
	if got := reads.Load(); got == 0 || got > keys/10 {
		t.Errorf("%d new keys took %d reads", keys, got)
	}
}

func TestLogStaysShortWhileSomeTableIsAlwaysBeingFlushed(t *testing.T) {
	fs := vfs.NewMem()
	const memory = 2 << 20
	store := openTask(t, openDB(t, "state", Options{FS: fs, MemoryBytes: memory}), 0)
	for n := range 300_000 {
		store.Begin()
		store.Space(fmt.Sprint(n%16)).Set(numbered(nil, n), nil, make([]byte, 40))
		if store.Full() {
			store.SetMeta("position", numbered(nil, n))
			check(t, store.Commit(false))
		}
	}
	if size := folderBytes(t, fs, ".log"); size > 3*memory {
		t.Errorf("the log has %d bytes", size)
	}
}

func TestTakingStoredPiecesFromTheFrontReadsThemOnce(t *testing.T) {
	var reads atomic.Int64
	store := openTask(t, openDB(t, "state", Options{FS: countReads(&reads)}), 0)
	space := store.Space("s")
	const pieces = 4000
	for n := range pieces {
		space.Set(nil, numbered(nil, n), make([]byte, 50))
	}
	check(t, store.Commit(false))
	space.keyed.startFlush()
	space.keyed.awaitFlush()
	for n := range pieces {
		store.Begin()
		var first []byte
		for first = range space.Pieces(nil, nil) {
			break
		}
		if !bytes.Equal(first, numbered(nil, n)) {
			t.Fatalf("piece %d is %x", n, first)
		}
		space.Delete(nil, first)
	}
	if got := reads.Load(); got == 0 || got > pieces/4 {
		t.Errorf("%d pieces took %d reads", pieces, got)
	}
}
