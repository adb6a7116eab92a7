package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(text), 0o666))
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

// reading is what a reader gave until its end.
type reading struct {
	records  []string
	after    []source.Position
	warnings string
	err      error
}

func drain(t *testing.T, r source.Reader) (got reading) {
	t.Helper()
	for c := (source.Chunk{Size: 20}); got.err == nil; {
		got.err = r.Read(t.Context(), &c)
		c.Decode()
		for i, record := range c.Records {
			got.records, got.after = append(got.records, string(record.JSON)), append(got.after, c.After(i))
		}
		got.warnings += fmt.Sprint(c.Warnings)
	}
	return got
}

func expect(t *testing.T, r source.Reader, want string) reading {
	t.Helper()
	if log, ok := r.(source.Log); ok {
		must(t, log.Probe(t.Context()))
	}
	got := drain(t, r)
	if records := strings.Join(got.records, ""); records != want || !errors.Is(got.err, io.EOF) {
		t.Fatalf("got %s and %v, want %s", records, got.err, want)
	}
	return got
}

func open(t *testing.T, s *Source, from source.Position) source.Reader {
	t.Helper()
	r, err := s.Open(t.Context(), from)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func TestGlobSharesTypesAndResumesAnywhere(t *testing.T) {
	t.Chdir(t.TempDir())
	encoder, _ := zstd.NewWriter(nil)
	write(t, "[x]/a.csv", "id,n\n1,1\n2,2\n")
	write(t, "[x]/b.csv.gz", gzipped("n,id\n3,007\n4,8\n"))
	write(t, "[x]/c.csv", string(encoder.EncodeAll([]byte("id;new\n9;5\n"), nil)))
	write(t, "[x]/.d.csv", "hidden\n1\n")
	s := NewSource(config.Source{File: "[x]/*"}, Options{})
	r := open(t, s, source.Position{})
	all := expect(t, r, `{"id":"1","n":1}{"id":"2","n":2}{"n":3,"id":"007"}{"n":4,"id":"8"}{"id":"9","new":5}`)
	if read, total := r.(source.Sized).Progress(); read != total || total == 0 {
		t.Errorf("progress is %d of %d", read, total)
	}
	for i, from := range all.after {
		expect(t, open(t, s, from), strings.Join(all.records[i+1:], ""))
	}
	write(t, "[x]/a.csv", "id,n\n5,5\n6,6\n")
	_, err := s.Open(t.Context(), all.after[1])
	wantError(t, err, "no longer the file")
	_, err = NewSource(config.Source{File: "*.none"}, Options{}).Paths()
	wantError(t, err, "no file matches")
}

func TestResumeSeeksInALargeFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a.jsonl", strings.Repeat(`{"a":"`+strings.Repeat("x", 999)+"\"}\n", 300)+"{}\n")
	s := NewSource(config.Source{File: "a.jsonl"}, Options{})
	expect(t, open(t, s, drain(t, open(t, s, source.Position{})).after[299]), "{}")
}

func TestCutArchiveFailsAfterItsRecords(t *testing.T) {
	t.Chdir(t.TempDir())
	packed := gzipped("a\n1\n2\n3")
	write(t, "a.csv.gz", packed[:len(packed)-4])
	got := drain(t, open(t, NewSource(config.Source{File: "a.csv.gz"}, Options{}), source.Position{}))
	wantError(t, got.err, "a.csv.gz: the archive is cut short")
	if len(got.records) != 2 {
		t.Errorf("got %q", got.records)
	}
}

func TestReopen(t *testing.T) {
	t.Chdir(t.TempDir())
	settled := time.Now().Add(-time.Second)
	write(t, "t.csv", "a\n1\n")
	must(t, os.Chtimes("t.csv", settled, settled))
	s := NewSource(config.Source{File: "t.csv"}, Options{Whole: true})
	reopen := func(have string, want error) (source.Reader, string) {
		t.Helper()
		r, stamp, err := s.Reopen(t.Context(), have)
		if !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		} else if err == nil {
			t.Cleanup(func() { r.Close() })
		}
		return r, stamp
	}
	r, stamp := reopen("", nil)
	expect(t, r, `{"a":1}`)
	reopen(stamp, source.ErrUnchanged)

	write(t, "t.csv", "a\n2\n")
	must(t, os.Chtimes("t.csv", settled, settled))
	r, stamp = reopen(stamp, nil)
	write(t, "t.csv", "a\n3\n")
	if err := drain(t, r).err; !errors.Is(err, source.ErrUnsettled) {
		t.Errorf("a file that changed while it was read: %v", err)
	}
	must(t, os.Chtimes("t.csv", settled, time.Now().Add(settleTime/2)))
	reopen(stamp, source.ErrUnsettled)

	must(t, os.Remove("t.csv"))
	_, _, err := s.Reopen(t.Context(), stamp)
	if _, ok := errors.AsType[*connector.OutageError](err); !ok {
		t.Errorf("a missing file: %v", err)
	}
}

func TestCovers(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "in/a.csv", "")
	must(t, errors.Join(os.Symlink("in", "link"), os.Link("in/a.csv", "hard"), os.Symlink("in/later.csv", "dangling")))
	s := NewSource(config.Source{File: "in/*.csv"}, Options{})
	for path, want := range map[string]bool{
		"in/a.csv": true, "./in/new.csv": true, "link/new.csv": true, "hard": true, "dangling": true, "in/a.jsonl": false, "a.csv": false,
	} {
		if s.Covers(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
	if !SameFile("link/x/y", "in/x/../x/y") || SameFile("in/x", "in/y") {
		t.Error("paths that do not exist yet are confused")
	}
}

func TestStandardInput(t *testing.T) {
	for _, tt := range []struct{ format, first, second, wantFirst, wantSecond string }{
		{"", "{\"a\":1}\n{\"a\"", ":2}", `{"a":1}`, `{"a":2}`},
		{"csv", "a,b\n1,x\n2,\"y\n", "z\"", `{"a":1,"b":"x"}`, `{"a":2,"b":"y\nz"}`},
	} {
		synctest.Test(t, func(t *testing.T) {
			stdin, w := io.Pipe()
			r := open(t, NewSource(config.Source{File: "-", Format: tt.format}, Options{Stdin: stdin}), source.Position{})
			expect(t, r, "")
			_, _ = io.WriteString(w, tt.first)
			synctest.Wait()
			if tt.format == "csv" {
				expect(t, r, "")
				time.Sleep(lullTime)
			}
			expect(t, r, tt.wantFirst)
			_, _ = io.WriteString(w, tt.second)
			w.Close()
			synctest.Wait()
			expect(t, r, tt.wantSecond)
			if err := r.(source.Log).Probe(t.Context()); !errors.Is(err, source.ErrEnded) {
				t.Errorf("got %v", err)
			}
		})
	}
	table := NewSource(config.Source{File: "-", Format: "csv"}, Options{Whole: true, Stdin: strings.NewReader(gzipped("a\n1\n02\n"))})
	expect(t, open(t, table, source.Position{}), `{"a":"1"}{"a":"02"}`)
}

func TestGlobLeavesOutSparksMarkers(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"_SUCCESS": "1\n", "_committed_42": "2\n", "_own": "3\n", "part-0": "4\n"} {
		write(t, name, text)
	}
	expect(t, open(t, NewSource(config.Source{File: "*"}, Options{}), source.Position{}), "34")
}
