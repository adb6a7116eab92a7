package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkFails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func openDB(t testing.TB, dir string, options Options) *DB {
	t.Helper()
	db, err := Open(dir, options)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func openTask(t testing.TB, db *DB, id int) *Store {
	t.Helper()
	store, err := db.Task(id)
	check(t, err)
	return store
}

// dump returns all that a store holds, by the keys that a changelog has.
func dump(t *testing.T, s *Store) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, r := range s.regions {
		c := r.scanAll(nil)
		for key, value := c.next(); key != nil; key, value = c.next() {
			values[string(address{r.regionID, key}.appendChangelogKey(nil))] = string(value)
		}
		c.close()
	}
	check(t, s.Err())
	return values
}

// describeFiles returns the size and time of everything under dir.
func describeFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			files[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}))
	return files
}

func TestSecondOpenIsRefused(t *testing.T) {
	for name, options := range map[string]Options{"disk": {}, "memory": {FS: vfs.NewMem()}} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "new", "state")
			db := openDB(t, dir, options)
			if _, err := Open(dir, options); !errors.Is(err, ErrLocked) {
				t.Fatalf("got %v, want ErrLocked", err)
			}
			check(t, db.Close())
			openDB(t, dir, options)
		})
	}
}

func TestRefusedFolderIsUntouched(t *testing.T) {
	for _, test := range []struct{ file, text, want string }{
		{formatFile, "garnish state 4\n", "upgrade Garnish"},
		{formatFile, "", "damaged"},
		{"notes.txt", "mine", `holds "notes.txt"`},
	} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, test.file), []byte(test.text), 0o644))
		before := describeFiles(t, dir)
		_, err := Open(dir, Options{})
		checkFails(t, err, test.want)
		_, err = OpenReadOnly(dir)
		checkFails(t, err, test.want)
		if after := describeFiles(t, dir); !maps.Equal(before, after) {
			t.Errorf("%v became %v", before, after)
		}
	}
}

func TestReadOnlyChangesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := OpenReadOnly(dir)
	checkFails(t, err, "there is none")
	db := openDB(t, dir, Options{})
	check(t, os.Mkdir(filepath.Join(dir, "tables"), 0o755))
	store := openTask(t, db, 0)
	store.SetMeta("position", []byte("7"))
	check(t, store.Commit(true))
	if _, err := OpenReadOnly(dir); !errors.Is(err, ErrLocked) {
		t.Fatalf("beside a writer got %v, want ErrLocked", err)
	}
	check(t, db.Close())
	checkFails(t, store.Commit(true), "closed")

	before := describeFiles(t, dir)
	db, err = OpenReadOnly(dir)
	check(t, err)
	store = openTask(t, db, 0)
	if got := store.Meta("position"); string(got) != "7" {
		t.Errorf("the position is %q, want 7", got)
	}
	store.SetMeta("position", nil)
	checkFails(t, store.Commit(true), "read-only")
	check(t, db.Close())
	if after := describeFiles(t, dir); !maps.Equal(before, after) {
		t.Errorf("%v became %v", before, after)
	}
}

// fillingDisk fails every write after the given number.
func fillingDisk(disk vfs.FS, writes int64) vfs.FS {
	var count atomic.Int64
	return errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && count.Add(1) > writes {
			return syscall.ENOSPC
		}
		return nil
	}))
}

// commitPages adds numbered pages until something fails, and returns how many
// there surely are.
func commitPages(options Options, pages int, page []byte) (int, error) {
	db, err := Open("state", options)
	if err != nil {
		return pages, err
	}
	defer db.Close()
	db.memoryBytes = 2 << 20
	store, err := db.Task(0)
	for err == nil {
		store.Space("wait").Local().Set(fmt.Append(nil, pages%7, pages), page)
		store.SetMeta("pages", fmt.Append(nil, pages+1))
		if err = store.Commit(true); err == nil {
			pages++
		}
	}
	return pages, err
}

func TestFullDiskFailsCleanlyAndResumes(t *testing.T) {
	page := make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(page) // it never fails
	// Every write of opening, then some during flushes and merges.
	for writes := int64(0); writes < 600; writes += 1 + max(writes-50, 0)/3 {
		disk, pages := vfs.NewMem(), 0
		// The second time, the disk fills while the store recovers from the first.
		for _, writes := range []int64{writes, writes % 23} {
			sure, err := commitPages(Options{FS: fillingDisk(disk, writes)}, pages, page)
			if !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("after %d writes got %v, want a full disk", writes, err)
			}
			pages = sure
		}
		db := openDB(t, "state", Options{FS: disk})
		store := openTask(t, db, 0)
		recorded, _ := strconv.Atoi(string(store.Meta("pages")))
		found := 0
		for _, value := range store.Space("wait").Local().Pieces(nil) {
			if bytes.Equal(value, page) {
				found++
			}
		}
		if found != recorded || found < pages || found > pages+1 {
			t.Fatalf("after %d writes: %d pages, %d recorded, %d committed", writes, found, recorded, pages)
		}
		check(t, store.Commit(true))
		check(t, db.Close())
	}
}

func TestFailingSegmentsStopCommits(t *testing.T) {
	for _, scratch := range []bool{false, true} {
		for _, healthyWrites := range []int64{0, 3, 8} {
			var writes atomic.Int64
			disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind == errorfs.OpFileWrite && strings.HasSuffix(op.Path, segmentExtension) && writes.Add(1) > healthyWrites {
					return syscall.ENOSPC
				}
				return nil
			}))
			_, err := commitPages(Options{FS: disk, Scratch: scratch}, 0, make([]byte, 1<<20))
			checkFails(t, err, "free some space")
		}
	}
}

func TestReadErrorSticks(t *testing.T) {
	broken := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt {
			return syscall.EIO
		}
		return nil
	})}
	db := openDB(t, "state", Options{FS: errorfs.Wrap(vfs.NewMem(), broken)})
	store := openTask(t, db, 0)
	space := store.Space("s")
	space.Set(nil, nil, make([]byte, bigValueBytes))
	check(t, store.Commit(false))
	space.keyed.startFlush()
	check(t, store.Commit(false))
	broken.On()
	first := space.Get(nil, nil)
	broken.Off()
	if first != nil || space.Get(nil, nil) != nil || !errors.Is(store.Commit(false), syscall.EIO) {
		t.Fatalf("the store went on after a failed read: %v", store.Err())
	}
}

func TestTasksShareADB(t *testing.T) {
	db := openDB(t, "state", Options{FS: vfs.NewMem(), Scratch: true})
	db.memoryBytes = 64 << 10
	var group sync.WaitGroup
	for id := range 4 {
		store := openTask(t, db, id)
		group.Go(func() {
			defer store.Close()
			space := store.Space("s")
			for i := range 2000 {
				key := fmt.Append(nil, i%200)
				store.Begin()
				space.Set(key, nil, append(space.Get(key, nil), byte(id)))
				if store.Full() {
					_ = store.Commit(true) // an error sticks, and fails the check below
				}
			}
			if got := space.Get([]byte("0"), nil); !bytes.Equal(got, bytes.Repeat([]byte{byte(id)}, 10)) {
				t.Errorf("task %d has %v: %v", id, got, store.Err())
			}
		})
	}
	group.Wait()
	openTask(t, db, 0)
	_, err := db.Task(0)
	checkFails(t, err, "already open")
}

func TestUncommittedChangesMayGrowWithMemory(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct{ memory, near, full int64 }{
		{memory: 96 * mib, near: 256 * mib, full: 8 * mib},
		{memory: 1024 * mib, near: 64 * mib, full: 64 * mib},
		{memory: 1536 * mib, near: 4096 * mib, full: 128 * mib},
		{memory: 8192 * mib, near: 4096 * mib, full: 256 * mib},
	} {
		db := openDB(t, "state", Options{FS: vfs.NewMem(), Scratch: true})
		db.memoryBytes = c.memory
		store := openTask(t, db, 0)
		store.KeepCommitsNear(c.near)
		store.memory.dirtyBytes = c.full - mib
		early := store.Full()
		store.memory.dirtyBytes = c.full
		if early || !store.Full() {
			t.Errorf("%+v: full just before: %t, and then: %t", c, early, store.Full())
		}
	}
}
