package file

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/data/source"
)

func TestAWriterIsSeenUntilItCloses(t *testing.T) {
	w := new(writers)
	for way, isOpen := range map[string]func(string) bool{"as the owner": w.has, "as another account": w.askWatcher} {
		path := filepath.Join(t.TempDir(), "prices.csv")
		write(t, path, "old")
		if isOpen(path) {
			t.Errorf("%s, a closed file has a writer", way)
		}
		f, err := os.Create(path)
		must(t, err)
		_, err = f.WriteString("12")
		must(t, err)
		if !isOpen(path) {
			t.Errorf("%s, an open file has no writer", way)
		}
		must(t, f.Close())
		if isOpen(path) {
			t.Errorf("%s, the writer outlasts its close", way)
		}
	}
}

func TestARotatedFileIsFollowedWhileItsWriterHasItOpen(t *testing.T) {
	log := followed(t, "a.jsonl")
	synctest.Test(t, func(t *testing.T) {
		writer, err := os.Create("a.jsonl")
		must(t, err)
		defer writer.Close()
		r := open(t, log, source.Position{})
		must(t, os.Rename("a.jsonl", "a.jsonl.1"))
		for range 3 {
			expect(t, r, "")
			time.Sleep(2 * abandonTime)
		}
		_, err = writer.WriteString("1\n")
		must(t, err)
		expect(t, r, "1")
	})
}
