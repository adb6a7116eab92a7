package format_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format"
	"example.com/garnish/internal/format/stream"
)

var gathered = format.Options{Source: config.Source{Multiline: `^E\d?$`}}

// gather is the naive model: it has all the lines at once.
func gather(lines []string) (records []string) {
	for from, to := 0, 1; from < len(lines); from, to = to, to+1 {
		for to < len(lines) && lines[to] != "E" && lines[to] != "E1" {
			to++
		}
		first, last := from, to
		for first < last && strings.TrimSpace(lines[first]) == "" {
			first++
		}
		for first < last && strings.TrimSpace(lines[last-1]) == "" {
			last--
		}
		if first < last {
			records = append(records, fmt.Sprintf(`%d {"line":%q}`, first+1, strings.Join(lines[first:last], "\n")))
		}
	}
	return records
}

func TestMultilineAgreesWithAModelAtAnyChunkSizeAndOnResuming(t *testing.T) {
	texts := rapid.SliceOfN(rapid.SampledFrom([]string{"E", "E1", "E12", " at é", "", " "}), 0, 12)
	for seed := range 90 {
		lines := append([]string{[]string{"E", "before"}[seed%2]}, texts.Example(seed)...)
		eol := []string{"\n", "\r\n", "\r"}[seed%3]
		text := strings.Join(lines, eol) + strings.Repeat(eol, seed/6%2)
		if got, want := checkInvariants(t, "a.log", text, gathered, 1, 7).lines, gather(lines); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestMultilinePassesOverARecordThatIsTooLong(t *testing.T) {
	const lines = stream.MaxRecordBytes>>20 + 2
	text := "E\nE1\n" + strings.Repeat(strings.Repeat("x", 1<<20)+"\n", lines) + "E\n y\n"
	got := read(t, "a.log", text, gathered, stream.MaxRecordBytes)
	last := fmt.Sprintf(`%d {"line":"E\n y"}`, lines+3)
	if len(got.lines) != 3 || !strings.HasPrefix(got.lines[1], "2 ! a record is longer") || got.lines[2] != last {
		t.Fatalf("got %.200q", got.lines)
	}
	if rest := resume(t, "a.log", text, gathered, got.after[1]).lines; !slices.Equal(rest, []string{last}) {
		t.Errorf("after it: got %.200q", rest)
	}
}

func FuzzMultiline(f *testing.F) {
	f.Add("\uFEFFE\r\n a\r\n\r\n\uFEFFE1\n\xFF")
	f.Fuzz(func(t *testing.T, text string) {
		opts := gathered
		opts.Source.Encoding = "utf-8"
		checkInvariants(t, "a.log", text, opts, 1, 5)
	})
}
