package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// commitNumbers makes commits that each set two values to their number, and returns the first log.
func commitNumbers(t *testing.T, dir string, commits int) (logPath string) {
	db := openDB(t, dir, Options{})
	store := openTask(t, db, 0)
	for n := range commits {
		store.Space("s").Set(nil, nil, fmt.Append(nil, n+1))
		store.SetMeta("n", fmt.Append(nil, n+1))
		check(t, store.Commit(true))
	}
	check(t, db.Close())
	return filepath.Join(dir, tasksFolder, "0", "000001.log")
}

func readNumber(t *testing.T, store *Store) int {
	t.Helper()
	if value, meta := store.Space("s").Get(nil, nil), store.Meta("n"); !bytes.Equal(value, meta) {
		t.Fatalf("half a commit: %q and %q", value, meta)
	}
	n, _ := strconv.Atoi(string(store.Meta("n")))
	return n
}

// inMemory returns a file system with a state folder whose one task has these files.
func inMemory(t *testing.T, files map[string][]byte) vfs.FS {
	fs := vfs.NewMem()
	check(t, openDB(t, "state", Options{FS: fs}).Close())
	check(t, fs.MkdirAll("state/tasks/0", privateFolder))
	for name, content := range files {
		file, err := fs.Create("state/tasks/0/"+name, vfs.WriteCategoryUnspecified)
		check(t, err)
		_, err = file.Write(bytes.Clone(content))
		check(t, errors.Join(err, file.Close()))
	}
	return fs
}

func TestTornLogGoesOnFromItsLastWholeCommit(t *testing.T) {
	log, err := os.ReadFile(commitNumbers(t, t.TempDir(), 3))
	check(t, err)
	for _, tail := range [][]byte{nil, make([]byte, 100), append([]byte("??"), log...)} {
		before := 0
		for length := range len(log) + 1 {
			options := Options{FS: inMemory(t, map[string][]byte{"000001.log": append(log[:length:length], tail...)})}
			db := openDB(t, "state", options)
			store := openTask(t, db, 0)
			n := readNumber(t, store)
			if n < before || (n == 3) != (length == len(log)) {
				t.Fatalf("%d of %d bytes gave commit %d", length, len(log), n)
			}
			before = n
			store.SetMeta("later", []byte("yes"))
			check(t, store.Commit(true))
			check(t, db.Close())
			store = openTask(t, openDB(t, "state", options), 0)
			if again := readNumber(t, store); again != n || store.Meta("later") == nil {
				t.Fatalf("with %d bytes, commit %d came back as %d", length, n, again)
			}
		}
	}
}

func TestDamageBeforeTheLastCommitIsRefused(t *testing.T) {
	shorter, err := os.ReadFile(commitNumbers(t, t.TempDir(), 2))
	check(t, err)
	log, err := os.ReadFile(commitNumbers(t, t.TempDir(), 3))
	check(t, err)
	for at := range shorter {
		damaged := bytes.Clone(log)
		damaged[at] ^= 0x10
		_, err := openDB(t, "state", Options{FS: inMemory(t, map[string][]byte{"000001.log": damaged})}).Task(0)
		checkFails(t, err, "000001.log cannot be read")
	}
}

// everyKindOfFile returns the files of a task that is at commit 1.
func everyKindOfFile(t testing.TB) map[string][]byte {
	db := openDB(t, t.TempDir(), Options{})
	store := openTask(t, db, 0)
	store.SetMeta("n", []byte("1"))
	store.Space("s").Set(nil, nil, []byte("1"))
	check(t, store.Commit(true))
	store.Space("s").keyed.startFlush()
	store.Space("s").keyed.awaitFlush()
	check(t, store.Commit(true))
	check(t, db.Close())
	files := map[string][]byte{}
	for _, name := range []string{"000001.log", "000002.log", "000001.seg", manifestFile} {
		content, err := os.ReadFile(filepath.Join(store.dir, name))
		check(t, err)
		files[name] = content
	}
	return files
}

func FuzzFiles(f *testing.F) {
	files := everyKindOfFile(f)
	for name, content := range files {
		f.Add(name, content)
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		if files[name] == nil {
			return
		}
		changed := maps.Clone(files)
		changed[name] = content
		store, err := openDB(t, "state", Options{FS: inMemory(t, changed)}).Task(0)
		if err != nil {
			return
		}
		if value := store.Space("s").Get(nil, nil); store.Err() == nil && string(value) != "1" {
			t.Errorf("the state opened with %q", value)
		}
	})
}

func TestDamagedOrMissingFilesAreRefused(t *testing.T) {
	files := everyKindOfFile(t)
	for name, content := range files {
		flipped := bytes.Clone(content)
		flipped[3] ^= 1
		for _, damaged := range [][]byte{nil, content[:len(content)-1], flipped} {
			if damaged == nil && name == manifestFile {
				continue // the log still has everything
			}
			others := maps.Clone(files)
			others[name] = damaged
			maps.DeleteFunc(others, func(_ string, content []byte) bool { return content == nil })
			store, err := openDB(t, "state", Options{FS: inMemory(t, others)}).Task(0)
			if err == nil {
				store.Space("s").Get(nil, nil)
				err = store.Err()
			}
			checkFails(t, err, "damaged")
		}
	}
}

func TestLossOfTheNewestLogOrTheManifestIsNamed(t *testing.T) {
	dir := t.TempDir()
	commitNumbers(t, dir, 1)
	commitNumbers(t, dir, 2)
	check(t, os.Remove(filepath.Join(dir, tasksFolder, "0", "000002.log")))
	_, err := openDB(t, dir, Options{}).Task(0)
	checkFails(t, err, "000002.log is cut short or missing")

	files := everyKindOfFile(t)
	delete(files, manifestFile)
	delete(files, "000001.log")
	_, err = openDB(t, "state", Options{FS: inMemory(t, files)}).Task(0)
	checkFails(t, err, "MANIFEST is missing")
}

func TestSealedCommitLeavesOutLaterChanges(t *testing.T) {
	options := Options{FS: vfs.NewMem()}
	db := openDB(t, "state", options)
	store := openTask(t, db, 0)
	seal := func(n string) *Commit {
		store.Space("s").Set(nil, nil, []byte(n))
		store.SetMeta("n", []byte(n))
		commit, err := store.Seal()
		check(t, err)
		store.SetMeta("n", []byte("later"))
		return commit
	}
	check(t, seal("1").Write(true))
	seal("2").Discard(syscall.EIO)
	if err := store.Commit(true); !errors.Is(err, syscall.EIO) {
		t.Errorf("a commit after one that was discarded gave %v", err)
	}
	check(t, db.Close())
	if n := readNumber(t, openTask(t, openDB(t, "state", options), 0)); n != 1 {
		t.Errorf("found commit %d", n)
	}
}

func TestReaderSpillsOutsideTheFolder(t *testing.T) {
	dir, temporary := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	db := openDB(t, dir, Options{})
	store := openTask(t, db, 0)
	for n := range 10_000 {
		store.Space("s").Set(numbered(nil, n), nil, nil)
	}
	check(t, store.Commit(true))
	want := dump(t, store)
	check(t, db.Close())

	before := describeFiles(t, dir)
	db, err := OpenReadOnly(dir)
	check(t, err)
	db.memoryBytes = 256 << 10
	store = openTask(t, db, 0)
	if !maps.Equal(dump(t, store), want) || len(store.Space("s").keyed.layers) == 0 {
		t.Error("the reader has other state, or has it all in memory")
	}
	check(t, db.Close())
	if !maps.Equal(before, describeFiles(t, dir)) || len(describeFiles(t, temporary)) > 1 {
		t.Error("the reader has left files")
	}
}

// writeFormat2 makes a folder with the same state in tasks 0 and 7, and returns that.
func writeFormat2(t *testing.T, fs vfs.FS, dir string) map[string]string {
	source := memoryStore(t)
	for n := range 300 {
		source.Space("s").Set(numbered(nil, n), nil, make([]byte, n*n%20_000))
		source.Space("s").Timers(byte(n%2)).Set(1, numbered(nil, n), nil, nil)
	}
	source.Space("other").Local().Set(nil, nil)
	source.SetMeta("n", []byte("1"))

	options := &pebble.Options{FS: fs, FormatMajorVersion: pebble.FormatValueSeparation, Logger: silentLogger{}}
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 8 << 10, MaxBlobReferenceDepth: 64}
	}
	old, err := pebble.Open(fs.PathJoin(dir, pebbleFolder), options)
	check(t, err)
	for _, task := range []uint32{0, 7} {
		check(t, old.Flush()) // the last task stays in the write-ahead log
		for key, value := range source.Changes() {
			check(t, old.Set(append(binary.BigEndian.AppendUint32(nil, task), key...), value, pebble.NoSync))
		}
	}
	check(t, old.Close())
	file, err := fs.Create(fs.PathJoin(dir, formatFile), vfs.WriteCategoryUnspecified)
	check(t, err)
	_, err = fmt.Fprintf(file, formatLine, 2)
	check(t, errors.Join(err, file.Close()))
	return dump(t, source)
}

func expectMigrated(t *testing.T, db *DB, want map[string]string) {
	t.Helper()
	for _, task := range []int{0, 7} {
		if got := dump(t, openTask(t, db, task)); !maps.Equal(got, want) {
			t.Fatalf("task %d has %d keys, or other values than the %d that it had", task, len(got), len(want))
		}
	}
	check(t, db.Close())
}

func TestFormat2IsReadInPlaceAndThenMigrated(t *testing.T) {
	dir := t.TempDir()
	want := writeFormat2(t, vfs.Default, dir)
	before := describeFiles(t, dir)
	db, err := OpenReadOnly(dir)
	check(t, err)
	expectMigrated(t, db, want)
	if !maps.Equal(before, describeFiles(t, dir)) {
		t.Error("the reader changed the folder")
	}
	for range 2 {
		expectMigrated(t, openDB(t, dir, Options{}), want)
	}
	if _, err := os.Stat(filepath.Join(dir, pebbleFolder)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the old database is still there: %v", err)
	}
}

func TestMigrationThatFailsCanBeRepeated(t *testing.T) {
	fs := vfs.NewMem()
	want := writeFormat2(t, fs, "state")
	failures := 0
	for ; ; failures++ {
		db, err := Open("state", Options{FS: fillingDisk(fs, int64(3*failures))})
		if err == nil {
			check(t, db.Close())
			break
		}
		checkFails(t, err, "free some space")
	}
	if failures < 10 {
		t.Errorf("it failed only %d times", failures)
	}
	expectMigrated(t, openDB(t, "state", Options{FS: fs}), want)
}
