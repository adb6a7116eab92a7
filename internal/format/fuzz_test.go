package format_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
	"example.com/garnish/internal/format/csv"
)

// FuzzCSVSettings reads a text with any mix of the settings, one for each bit.
func FuzzCSVSettings(f *testing.F) {
	f.Add("Title\n\nt;n\n31/01/2024;1.234,5\n1/2/2024;NA\n", uint8(0))
	f.Add("sep=|\nT|N\n45292| +007\n", uint8(0xFF))
	f.Fuzz(func(t *testing.T, text string, bits uint8) {
		opts := format.Options{Whole: bits&1 != 0, Source: config.Source{
			Time:       "t",
			Decimal:    []string{"", ".", ",", ""}[bits>>1&3],
			Types:      config.Types{All: []string{"", "text", "number", "boolean"}[bits>>3&3]},
			HeaderLine: int(bits >> 5 & 1 * 2),
			Delimiter:  []string{"", " "}[bits>>6&1],
			Quoting:    []string{"", "backslash", "none"}[len(text)%3],
			Nulls:      []string{"NA"}[:bits>>7],
		}}
		expectValid(t, checkInvariants(t, "f.csv", text[:min(len(text), 300)], opts, 3))
	})
}

func FuzzCSVOutputReadsBack(f *testing.F) {
	f.Add("a,\"b\"\r\n", " ")
	f.Fuzz(func(t *testing.T, a, b string) {
		object := []byte{'{'}
		for i, text := range []string{a, b} {
			text = strings.ToValidUTF8(text, "")
			text = strings.TrimLeft(text, "=+-@\t\r") // these gain an apostrophe
			object = event.AppendMember(object, event.AppendString(nil, "ab"[i:i+1]), event.AppendString(nil, text))
		}
		object = append(object, '}')
		encoder := csv.NewEncoder([]string{"a", "b"}, ',')
		text, _ := encoder.Append(encoder.AppendHeader(nil), object)
		got := read(t, "f.csv", string(text), with(config.Source{Types: config.Types{All: "text"}, Quoting: "double", Totals: "keep"}), 100)
		if len(got.lines) != 1 || !slices.Equal(cellsOf(got.lines[0]), cellsOf("2 "+string(object))) {
			t.Fatalf("%s was written as %q, and read as %q", object, text, got.lines)
		}
	})
}

// FuzzWorkbookParts reaches what the checksums keep FuzzBinaryFiles from.
func FuzzWorkbookParts(f *testing.F) {
	parts := workbookParts(`<row><c s="1"><v>45292.5</v></c></row><row><c t="s"><v>0</v></c></row><row><c s="2"><v>-7</v></c></row>`)
	names := []string{"_rels/.rels", "b.xml", "_rels/b.xml.rels", "f.xml", "t.xml"}
	for i, name := range names {
		f.Add(uint8(i), parts[name])
	}
	f.Fuzz(func(t *testing.T, part uint8, text string) {
		name := names[int(part)%len(names)]
		defer func(sound string) { parts[name] = sound }(parts[name])
		parts[name] = text
		checkValid(t, "f.xlsx", zipped(t, parts, nil))
	})
}

// FuzzPositions resumes from a damaged position, which may fail but must not panic.
func FuzzPositions(f *testing.F) {
	texts := [][2]string{{"f.csv", "a,b\n1,2\n3,4\n"}, {"f.json", `[{"a":1},{"a":2}]`}, {"f.yaml", "- a: 1\n- a: 2\n"}, {"f.txt", "a\nb\n"}}
	for i, text := range texts {
		from := read(f, text[0], text[1], format.Options{}, 1).after[0]
		f.Add(uint8(i), from.Offset, from.Mark)
	}
	f.Fuzz(func(t *testing.T, kind uint8, offset int64, mark string) {
		text := texts[int(kind)%len(texts)]
		resume(t, text[0], text[1], format.Options{}, source.Position{Offset: offset, Line: 1, Mark: mark})
	})
}
