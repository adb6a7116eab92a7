package format_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
)

// rowsCase has a prefix of each line of its result.
type rowsCase struct {
	text     string
	settings config.Source
	want     []string
}

func expectRows(t *testing.T, name string, cases []rowsCase) {
	t.Helper()
	for _, c := range cases {
		for _, whole := range []bool{false, true} {
			got := checkInvariants(t, name, c.text, format.Options{Source: c.settings, Whole: whole}, 1, 20)
			if !slices.EqualFunc(got.lines, c.want, strings.HasPrefix) {
				t.Errorf("%.200q: got %q, want %q", c.text, got.lines, c.want)
			}
		}
	}
}

func TestOnlyAMarkOrTheSettingDecidesTheEncoding(t *testing.T) {
	const refusal = "! byte 0xF1 is not UTF-8; if the file is in another encoding, set encoding"
	polish, want := config.Source{Encoding: "windows-1250"}, []string{`2 {"town":"Gdańsk"}`}
	expectRows(t, "f.csv", []rowsCase{
		{text: "town\nGda\xF1sk\n", want: []string{"2 " + refusal}},
		{"town\nGda\xF1sk\n", polish, want},
		{"\uFEFFtown\nGdańsk\n", polish, want},
		{utf16LE("\uFEFFtown\nGdańsk\n"), polish, want},
		{text: "\xFE\xFF\x00a\x00\n\x001", want: []string{`2 {"a":1}`}},
		{text: utf16LE("\uFEFFtown\n") + "\x00\xD8x\x00", want: []string{"2 ! byte 0xFF is not UTF-8"}},
		{text: utf16LE("town\nOslo\n"), want: []string{"fault f.csv:1: the text has zero bytes between its letters, so it is not UTF-8; if the file is in another encoding"}},
		{utf16LE("town\nGdańsk\n"), config.Source{Encoding: "utf-16le"}, want},
		{"\xFF\xFE\x00\x00a\x00\x00\x00\n\x00\x00\x001\x00\x00\x00", config.Source{Encoding: "utf-32"}, []string{`2 {"a":1}`}},
	})
	expectRows(t, "f.log", []rowsCase{{text: "Gda\xF1sk\n", want: []string{"1 " + refusal}}})
}

func TestAPositionOfVersion2KeepsItsEncoding(t *testing.T) {
	for _, c := range []struct {
		encoding, text string
		offset         int64 // in UTF-8, with any mark
	}{
		{"windows-1252", "\xE9\n\xE8\n", 3},
		{"utf-16le", utf16LE("é\nè\n"), 3},
		{"utf-16le", utf16LE("\uFEFFé\nè\n"), 6},
	} {
		from := source.Position{Origin: "f.log", Offset: c.offset, Line: 1, Mark: `{"v":2,"format":"text","encoding":"` + c.encoding + `","eol":10}`}
		expectLines(t, resume(t, "f.log", c.text, format.Options{}, from), `2 {"line":"è"}`)
	}
}

func TestAFileWithNoHeaderIsRefusedUnlessColumnsNamesThem(t *testing.T) {
	refused := []string{"fault f.csv:1: this line looks like a row, not a header; set columns"}
	named := config.Source{Columns: []string{"a", "b"}}
	expectRows(t, "f.csv", []rowsCase{
		{text: "Ann,30\nBob,25\n", want: refused},
		{text: "1,2\n3,4\n", want: refused},
		{text: "Ann,2024-01-31T09:30:00Z\nBob,2024-02-01T10:00:00Z\n", want: refused},
		{text: "Ann,ann@example.com\nBob,bob@example.com\n", want: refused},
		{text: "Ann,true\nBob,false\n", want: refused},
		{text: "Ann,1.5\n", want: refused},
		{text: "town,2023,2024\nOslo,5,6\n", want: []string{`2 {"town":"Oslo"`}},
		{text: "town,2024-01-31\nOslo,5\n", want: []string{`2 {"town":"Oslo"`}},
		{text: "town,1,2,3\nOslo,5,6,7\n", want: []string{`2 {"town":"Oslo"`}},
		{text: "0,1\n5,6\n", want: []string{`2 {"0":5`}},
		{"Ann,30\nBob,25\n", config.Source{HeaderLine: 1}, []string{`2 {"Ann":"Bob"`}},
		{"\uFEFFAnn;2,5\nBob;3\n", named, []string{`1 {"a":"Ann","b":2.5}`, `2 {"a":"Bob","b":3}`}},
		{"A,B\nAnn,30\n", named, []string{`2 {"a":"Ann","b":30}`}},
		{"Ann,30,x\n", named, []string{"1 ! 3 fields where columns names 2"}},
		{"Name,Age\nAnn,30\n", config.Source{Columns: named.Columns, HeaderLine: 1}, []string{`2 {"a":"Ann","b":30}`}},
		{"", named, nil},
	})
}

func TestHeadersInDoubtAreRefusedUnlessTheirLineIsSet(t *testing.T) {
	usesA := config.WithNamedColumns(config.Source{}, []string{"a"})
	expectRows(t, "f.csv", []rowsCase{
		{text: "Who,,What,\nid,name,item,n\n1,Ann,x,2\n", want: []string{"fault f.csv:1: the header seems to have two rows; set header_line: 2"}},
		{text: "k,a\n,kg\nx,1\ny,2\n", want: []string{"fault f.csv:1: the row under this header seems to hold units"}},
		{"k,a\n,kg\nx,1\ny,2\n", config.Source{HeaderLine: 1}, []string{"2 {", "3 {", "4 {"}},
		{"a,a\n1,2\n", usesA, []string{`fault f.csv:1: columns 1 and 2 are both called "a"`}},
		{"a,a\n1,1\n", usesA, []string{`2 {"a":1,"a_2":1}`}},
		{text: "k,a\nx,1\n\uFEFFk,a\ny,2\n", want: []string{`2 {"k":"x"`, `4 {"k":"y"`}},
		{text: "k,a\nx,y\nK,A\n", want: []string{"2 {", `3 {"k":"K"`}},
	})
}

func TestQuotes(t *testing.T) {
	const stray = "id,name\n1,\"Ann\n2,Bob\n3,Cy\n4,Di 5\"\n5,Ed\n"
	late := "k,a\n" + strings.Repeat("x,y\n", 100) + `x,"say \"hi\""` + "\n"
	expectRows(t, "f.csv", []rowsCase{
		{text: stray, want: []string{"2 ! a quoted cell runs on to line 5, though those lines look like rows; set quoting: none", "6 {"}},
		{stray, config.Source{Quoting: "none"}, []string{`2 {"id":1,"name":"\"Ann"}`, "3 {", "4 {", `5 {"id":4,"name":"Di 5\""}`, "6 {"}},
		{stray, config.Source{Quoting: "double"}, []string{`2 {"id":1,"name":"Ann\n2,Bob`, "6 {"}},
		{text: "k,a\nw,\"Ann\nx,Bob\ny,Cy\"\n", want: []string{"2 ! a quoted cell runs on"}},
		{text: "id,k,a\n1,x,\"Main St\nFlat 4, Oslo, Norway\"\n", want: []string{`2 {"id":1`}},
		{text: "k,a\n" + `x,"say \"hi\", C:\\ \n"` + "\n" + `y,"5\""` + "\n", want: []string{`2 {"k":"x","a":"say \"hi\", C:\\ \\n"}`, `3 {"k":"y","a":"5\""}`}},
		{text: "k,a\n" + `"C:\dir\",x` + "\n", want: []string{`2 {"k":"C:\\dir\\","a":"x"}`}},
	})
	expectLast(t, read(t, "f.csv", late, format.Options{}, 100), "as Spark does, set quoting: backslash")
	expectLast(t, read(t, "f.csv", late, with(config.Source{Quoting: "backslash"}), 100), `"a":"say \"hi\""}`)
}

func TestARowOfTotalsIsNotTakenForData(t *testing.T) {
	const rows, refusal = "k,a\nx,10\ny,20.5\n", "! this looks like a row of totals; set totals: skip"
	refused, kept := []string{"2 {", "3 {", "4 " + refusal}, []string{"2 {", "3 {", "4 {"}
	expectRows(t, "f.csv", []rowsCase{
		{text: rows + "Total,30.5\n,\n", want: refused},
		{text: rows + "Total (2 rows),30.5", want: refused},
		{text: "k;a\nx;1.000,5\ny;2\nSumme:;1.002,5\n", want: refused},
		{text: "k,a,b\nx,1,2\ny,3,4\n,4,6\n", want: refused},
		{text: "id,a\n1,5\nSubtotal,5\n2,6\n", want: []string{"2 {", "3 " + refusal, "4 {"}},
		{rows + "Total,30.5\n", config.Source{Totals: "skip"}, kept[:2]},
		{rows + "Total,30.5\n", config.Source{Totals: "keep"}, kept},
		{rows + "z,30.5\n", config.Source{Totals: "skip"}, kept},
		{text: rows + "Total,15\n", want: kept},
		{text: rows + ",30.5\n", want: kept},
	})
	long := "k,a\n" + strings.Repeat(strings.Repeat("x", 1000)+",1\n", 1100) + "Total,1100\n"
	expectLast(t, read(t, "f.csv", long, format.Options{}, 1<<16), refusal)
	expectLast(t, read(t, "f.csv", long+"Total,5\nz,1\n", format.Options{}, 1<<16), `{"k":"z"`)
}

func TestMergedCells(t *testing.T) {
	number := func(place, value string) string { return `<c r="` + place + `"><v>` + value + `</v></c>` }
	word := func(place, value string) string { return `<c r="` + place + `" t="str"><v>` + value + `</v></c>` }
	sheet := func(merges ...string) string {
		parts := workbookParts("")
		parts["s.xml"] = `<w><sheetData><row>` + word("A1", "id") + word("B1", "k") + word("C1", "n") + `</row>` +
			`<row>` + number("A2", "7") + word("B2", "x") + number("C2", "1") + `</row><row>` + number("D3", "2") + `</row>` +
			`<row>` + number("C4", "3") + `</row></sheetData><mergeCells><mergeCell ref="` + strings.Join(merges, `"/><mergeCell ref="`) + `"/></mergeCells></w>`
		return zipped(t, parts, nil)
	}
	first, last := `2 {"id":7,"k":"x","n":1`, `4 {"id":null,"k":null,"n":3`
	expectRows(t, "f.xlsx", []rowsCase{
		{text: sheet("A2:A3", "B2:B3"), want: []string{first, `3 {"id":7,"k":"x","n":null`, last}},
		{sheet("A2:A3", "C2:C3"), config.Source{Merged: "first"}, []string{first, `3 {"id":null,"k":null,"n":null`, last}},
		{sheet("C2:C3"), config.Source{Merged: "fill"}, []string{first, `3 {"id":null,"k":null,"n":1`, last}},
	})
	expectLast(t, read(t, "f.xlsx", sheet("C2:C3"), format.Options{}, 100), "row 3 shares the number 1 with the row above, in merged cells; set merged")
}
