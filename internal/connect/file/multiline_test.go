package file

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/stream"
)

func TestAFollowedRecordOfSeveralLinesLeavesAfterSilence(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		s := NewSource(config.Source{File: "a.log", Follow: true, Multiline: "^E"}, Options{})
		grow(t, "a.log", "E0\n a\n")
		r := open(t, s, source.Position{})
		expect(t, r, `{"line":"E0\n a"}`)
		grow(t, "a.log", "E1\n b\n")
		expect(t, r, "")
		grow(t, "a.log", " c\nE2\n d")
		from := expect(t, r, `{"line":"E1\n b\n c"}`).after[0]
		time.Sleep(stream.QuietTime)
		expect(t, r, "")
		grow(t, "a.log", "e\n")
		expect(t, r, "")
		time.Sleep(stream.QuietTime)
		expect(t, r, `{"line":"E2\n de"}`)
		expect(t, open(t, s, from), `{"line":"E2\n de"}`)
	})
}

func TestAPipedRecordOfSeveralLinesLeavesAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pipe, writer := io.Pipe()
		defer writer.Close()
		r := open(t, NewSource(config.Source{File: "-", Format: "text", Multiline: "^E"}, Options{Stdin: pipe}), source.Position{})
		expect(t, r, "")
		for _, text := range []string{"E1\n", " a\n", " b\n"} {
			_, err := io.WriteString(writer, text)
			must(t, err)
			time.Sleep(stream.QuietTime / 2)
			expect(t, r, "")
		}
		time.Sleep(stream.QuietTime)
		expect(t, r, `{"line":"E1\n a\n b"}`)
	})
}
