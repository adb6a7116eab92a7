package file

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/base/compressed"
)

func wantUnpacked(t *testing.T, path, want string) {
	t.Helper()
	packed, err := os.ReadFile(path)
	must(t, err)
	content, err := compressed.NewReader(bufio.NewReader(bytes.NewReader(packed)))
	if content == nil {
		t.Fatalf("%s is not compressed (%v): %.40q", path, err, packed)
	}
	defer content.Close()
	if got, err := io.ReadAll(content); string(got) != want || err != nil {
		t.Fatalf("%s holds %.80q (%v), want %.80q", path, got, err, want)
	}
}

func TestACompressedFileIsWholeAtEveryMark(t *testing.T) {
	many := strings.Repeat(`{"n":0}`+"\n", memberBytes/4)
	for _, target := range []Target{{Path: "out.gz"}, {Path: "out.zst"}, {Path: "array.gz", Array: true}, {Path: "array.zst", Array: true}} {
		t.Chdir(t.TempDir())
		want := func(lines string) {
			t.Helper()
			if target.Array {
				lines = arrayStart + string((&jsonArray{empty: true}).elements([]byte(lines))) + arrayEnd
			}
			wantUnpacked(t, target.Path, lines)
		}
		add := func(s *Sink, lines string) Mark {
			t.Helper()
			_, err := io.WriteString(s, lines)
			mark, markErr := s.Mark()
			must(t, errors.Join(err, markErr))
			return mark
		}
		s, err := target.Create()
		must(t, errors.Join(err, s.Close()))
		want("")
		if target.HoldsData() {
			t.Errorf("the empty %s holds data", target.Path)
		}

		s, err = target.Append()
		must(t, err)
		mark := add(s, many)
		want(many)
		add(s, "{}\n")
		must(t, s.Close())
		s, _, err = target.Resume(mark, Keep)
		must(t, err)
		add(s, "[]\n")
		must(t, s.Close())
		want(many + "{}\n[]\n")

		must(t, os.Truncate(target.Path, mark.Length+7))
		_, err = target.Append()
		wantError(t, err, "cut short")
		s, aside, err := target.Resume(mark, Keep)
		must(t, err)
		_, err = io.WriteString(s, "1\n")
		must(t, errors.Join(err, s.Close()))
		want(many + "1\n")
		if aside == "" && !target.Array {
			t.Error("half a member was not set aside")
		}
	}
}

func TestACompressedFileShowsItsLastLinesWithoutACommit(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		s, err := Target{Path: "out.gz"}.Create()
		must(t, err)
		defer s.Close()
		_, err = io.WriteString(s, "{}\n")
		must(t, err)
		time.Sleep(packDelay)
		synctest.Wait()
		wantUnpacked(t, "out.gz", "{}\n")
	})
}
