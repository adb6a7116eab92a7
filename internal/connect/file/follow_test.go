package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

func grow(t *testing.T, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	must(t, err)
	_, err = f.WriteString(text)
	must(t, errors.Join(err, f.Close()))
}

func followed(t *testing.T, path string) *Source {
	t.Helper()
	t.Chdir(t.TempDir())
	return NewSource(config.Source{File: path, Follow: true}, Options{})
}

func TestFollowWaitsForWholeRecords(t *testing.T) {
	r := open(t, followed(t, "a.csv"), source.Position{})
	for _, step := range [][2]string{
		{"", ""}, {"a,", ""}, {"b\r", ""}, {"\n", ""}, {"007,\"x\n", ""}, {"y\"\r\n2,", `{"a":"007","b":"x\ny"}`}, {"z\r\n", `{"a":"2","b":"z"}`},
	} {
		grow(t, "a.csv", step[0])
		expect(t, r, step[1])
	}
}

func TestFollowDrainsARotatedFileFirst(t *testing.T) {
	r := open(t, followed(t, "a.jsonl"), source.Position{})
	grow(t, "a.jsonl", "1\n")
	expect(t, r, "1")
	must(t, os.Rename("a.jsonl", "a.jsonl.1"))
	grow(t, "a.jsonl", "")
	grow(t, "a.jsonl.1", "2\n3")
	expect(t, r, "2")
	grow(t, "a.jsonl", "4\n")
	expect(t, r, "34")
}

func TestFollowFindsAFileThatCameAndWentAfterAGap(t *testing.T) {
	s := followed(t, "a.jsonl")
	r := open(t, s, source.Position{})
	grow(t, "a.jsonl", "1\n")
	expect(t, r, "1")
	grow(t, "a.jsonl", "2\n")
	must(t, os.Rename("a.jsonl", "a.jsonl.1"))
	gap := expect(t, r, "2").after[0] // no file has the name

	grow(t, "a.jsonl", "3\n")
	must(t, errors.Join(os.Rename("a.jsonl.1", "a.jsonl.2"), os.Rename("a.jsonl", "a.jsonl.1")))
	grow(t, "a.jsonl", "4\n")
	for _, r := range []source.Reader{r, open(t, s, gap)} {
		rest := expect(t, r, "34")
		expect(t, open(t, s, rest.after[0]), "4")
		expect(t, open(t, s, rest.after[1]), "")
	}
}

func TestFollowIsNotMisledByWhenAFileWasPacked(t *testing.T) {
	type file struct{ name, text string }
	for name, c := range map[string]struct {
		written []file // in this order
		want    string
	}{
		"an older one":            {[]file{{"a.jsonl.1", "1\n2\n"}, {"a.jsonl.2.gz", gzipped("0\n")}}, "29"},
		"an older one, half":      {[]file{{"a.jsonl.2", "0\n"}, {"a.jsonl.1", "1\n2\n"}, {"a.jsonl.2.gz", gzipped("0\n")[:5]}}, "29"},
		"an older date":           {[]file{{"a.jsonl-20240102", "1\n2\n"}, {"a.jsonl-20240101.gz", gzipped("0\n")}}, "29"},
		"the one being read":      {[]file{{"a.jsonl.1", "3\n"}, {"a.jsonl.2.gz", gzipped("1\n2\n")}}, "239"},
		"a newer one":             {[]file{{"a.jsonl.3.gz", gzipped("1\n2\n")}, {"a.jsonl.1", "4\n"}, {"a.jsonl.2.gz", gzipped("3\n")}}, "2349"},
		"counters that grow anew": {[]file{{"a.jsonl.1.gz", gzipped("1\n2\n")}, {"a.jsonl.2.gz", gzipped("3\n")}, {"a.jsonl.3", "4\n"}}, "2349"},
	} {
		t.Run(name, func(t *testing.T) {
			s := followed(t, "a.jsonl")
			grow(t, "a.jsonl", "1\n")
			stopped := expect(t, open(t, s, source.Position{}), "1").after[0]
			must(t, os.Remove("a.jsonl"))
			for i, f := range append(c.written, file{"a.jsonl", "9\n"}) {
				grow(t, f.name, f.text)
				must(t, os.Chtimes(f.name, time.Time{}, time.Now().Add(time.Duration(i-10)*time.Minute)))
			}
			expect(t, open(t, s, stopped), c.want)
		})
	}
}

func TestFollowStartsOverAfterTruncation(t *testing.T) {
	r := open(t, followed(t, "a.jsonl"), source.Position{})
	grow(t, "a.jsonl", "1\n")
	expect(t, r, "1")
	write(t, "a.jsonl", "2\n3\n")
	if got := expect(t, r, "23"); !strings.Contains(got.warnings, "truncated") {
		t.Errorf("got warnings %s", got.warnings)
	}
	write(t, "a.jsonl.1", "2\n3\n4\n")
	write(t, "a.jsonl", "5\n")
	expect(t, r, "45")
}

func TestFollowFindsWhatWasRotatedWhileStopped(t *testing.T) {
	s := followed(t, "a.jsonl")
	grow(t, "a.jsonl.3", "0\n")
	grow(t, "a.jsonl", "1\n2\n")
	first := expect(t, open(t, s, source.Position{}), "12")

	grow(t, "a.jsonl.2.gz", gzipped("1\n2\n3\n"))
	must(t, os.Remove("a.jsonl"))
	grow(t, "a.jsonl.1", "4\n")
	grow(t, "a.jsonl", "5\n")
	second := expect(t, open(t, s, first.after[0]), "2345")
	for i, from := range second.after {
		expect(t, open(t, s, from), strings.Join(second.records[i+1:], ""))
	}

	must(t, os.Remove("a.jsonl.2.gz"))
	_, err := s.Open(t.Context(), first.after[0])
	wantError(t, err, "with unread records after line 1")
	if got := expect(t, open(t, s, first.after[1]), "5"); !strings.Contains(got.warnings, "is gone") {
		t.Errorf("got warnings %s", got.warnings)
	}
}

func TestFollowedGlobKeepsAPlaceInEveryFile(t *testing.T) {
	s := followed(t, "*.jsonl*")
	r := open(t, s, source.Position{})
	grow(t, "b.jsonl", "1\n")
	expect(t, r, "1")
	grow(t, "a.jsonl", "3\n")
	grow(t, "b.jsonl", "2\n")
	from := expect(t, r, "23").after[0]
	must(t, os.Rename("b.jsonl", "b.jsonl.1"))
	grow(t, "b.jsonl", "4\n")
	expect(t, r, "4")
	expect(t, open(t, s, from), "34")
}

func TestResumingAGlobLooksAtEachFileOnce(t *testing.T) {
	const files = 100
	s := followed(t, "*.jsonl")
	for i := range files {
		grow(t, fmt.Sprint(i, ".jsonl"), "1\n")
	}
	from := expect(t, open(t, s, source.Position{}), strings.Repeat("1", files)).after[files-1]
	if each := testing.AllocsPerRun(1, func() { expect(t, open(t, s, from), "") }) / files; each > 3*files {
		t.Errorf("each of %d files took %.0f allocations", files, each)
	}
}

func TestManyFollowedFilesResumeAnywhere(t *testing.T) {
	s, want := followed(t, "*.jsonl"), ""
	for i := range maxWholeTails + 4 {
		grow(t, fmt.Sprintf("%02d.jsonl", i), fmt.Sprintln(i))
		want += fmt.Sprint(i)
	}
	r := open(t, s, source.Position{})
	all := expect(t, r, want)
	for i, from := range all.after {
		expect(t, open(t, s, from), strings.Join(all.records[i+1:], ""))
	}
	if !strings.HasPrefix(all.after[1].Mark, all.after[0].Mark) {
		t.Error("the second chunk's mark was spelt afresh")
	}
	grow(t, "03.jsonl", "a\n")
	grow(t, "07.jsonl", "b\n")
	from := expect(t, r, "ab").after[0]
	expect(t, open(t, s, from), "b")
	_, err := NewSource(config.Source{File: "*.jsonl"}, Options{}).Open(t.Context(), from)
	wantError(t, err, "set follow again")
}

func FuzzFollowMark(f *testing.F) {
	f.Add(`{"v":2,"tails":[{"path":"a"}],"current":0}{"tails":{"0":{"path":"a","at":{"offset":2}}},"current":0}`)
	path := filepath.Join(f.TempDir(), "a.jsonl")
	f.Fuzz(func(t *testing.T, mark string) {
		write(t, path, "1\n2\n")
		if r, err := NewSource(config.Source{File: path, Follow: true}, Options{}).Open(t.Context(), source.Position{Mark: mark}); err == nil {
			drain(t, r)
			must(t, r.Close())
		}
	})
}

func TestStoredPositionInManyFilesStillOpens(t *testing.T) {
	const files = 17
	stored, err := os.ReadFile("testdata/followed_glob_v2.json") // after the first line of each, on another disk
	must(t, err)
	var from source.Position
	must(t, json.Unmarshal(stored, &from))
	s := followed(t, "*.jsonl")
	for i := range files {
		grow(t, fmt.Sprint(i, ".jsonl"), "1\n2\n")
	}
	expect(t, open(t, s, from), strings.Repeat("2", files))
}

func TestFollowDoesNotTakeAnotherEncodingForAnotherFile(t *testing.T) {
	followed(t, "a.csv")
	s := NewSource(config.Source{File: "a.csv", Follow: true, Encoding: "windows-1252"}, Options{})
	grow(t, "a.csv", "a\n\xE8\n")
	from := expect(t, open(t, s, source.Position{}), `{"a":"è"}`).after[0]
	r := open(t, NewSource(config.Source{File: "a.csv", Follow: true, Encoding: "windows-1250"}, Options{}), from)
	expect(t, r, "")
	grow(t, "a.csv", "x\n")
	must(t, r.(source.Log).Probe(t.Context()))
	wantError(t, r.Read(t.Context(), new(source.Chunk)), "encoding has been changed")
}
