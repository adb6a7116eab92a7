package format_test

import (
	"strings"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
)

// readSeries reads texts as the files of a glob. One that starts with PK is a workbook.
func readSeries(t *testing.T, settings config.Source, surveyed bool, texts ...string) (all result) {
	t.Helper()
	series, parts := format.NewSeries(with(settings)), make([]format.Part, len(texts))
	for i, text := range texts {
		parts[i] = (format.Part{Origin: string(rune('a'+i)) + ".csv", Open: opener(text)})
		if strings.HasPrefix(text, "PK") {
			parts[i].Origin += ".xlsx"
		}
	}
	if surveyed {
		if err := series.Survey(parts); err != nil {
			t.Fatal(err)
		}
	}
	for _, part := range parts {
		r, err := series.Open(part, source.Position{})
		got := drain(t, r, 100, err)
		all.lines, all.warnings, all.dates = append(all.lines, got.lines...), all.warnings+got.warnings, got.dates
	}
	return all
}

func TestFilesShareTypesButOnlyAlikeOnesMarks(t *testing.T) {
	const european = "k;a\nx;1,5\n"
	sheet := func(cell string) string { return workbookWith(t, `<row>`+cell+`</row>`) }
	for _, c := range []struct{ decimal, first, second, want, warning string }{
		{"", european, "k;a\nx;1.234\n", `"a":1234}`, "decimal comma"},
		{"", european, "k,a\nx,1.234\n", `"a":1.234}`, "decimal comma"},
		{"", european, "k\ta\nx\t2,5\n", `"a":2.5}`, "decimal comma"},
		{"", european, "k,a\nx,\"2,5\"\n", `"a":2.5}`, "decimal comma"},
		{"", european, "a\tlist\n1.25\t1,2\n", `{"a":1.25,"list":"1,2"}`, "set decimal"},
		{"", "k,a\nx,\"1,234\"\n", "k;a\nx;5\n", `"a":5}`, "set decimal"},
		{"", european, "k,a\nx,NA\n", `"a":null}`, "decimal comma"},
		{"", european, sheet(`<c><v>12.125</v></c>`), `"a":12.125}`, "decimal comma"},
		{",", european, sheet(`<c><v>12.125</v></c>`), `"a":12.125}`, ""},
		{",", european, sheet(`<c t="inlineStr"><is><t>12.125,5</t></is></c>`), `"a":12125.5}`, ""},
		{"", "k,a\nx,\"1,234.5\"\n", "k;a\nx;2,500\n", `"a":"2,500"}`, `set decimal to "." or ","`},
		{"", "k,a\nx,007\n", "k;a\nx;12\n", `"a":"12"}`, ""},
		{"", "k,a\nx,1\n", "y,z\nx,1\n", "b.csv:1: this line has no name in common with the first file's header; set columns", ""},
	} {
		for _, surveyed := range []bool{true, false} {
			got := readSeries(t, config.Source{Decimal: c.decimal}, surveyed, c.first, c.second)
			expectLast(t, got, c.want)
			expectWarning(t, got, c.warning)
		}
	}
	if got := readSeries(t, config.Source{Time: "t"}, false, "t;a\n31/01/2024;1\n", "t,a\n02/03/2024,1\n"); got.dates != source.UnknownOrder {
		t.Errorf("another kind of file took the order %d", got.dates)
	}
}

func TestALaterFileTakesAnEarlierOnesSpelling(t *testing.T) {
	const warning = `b.csv: columns are called what an earlier file calls them: "Zip Code" as "zip_code"`
	for _, c := range []struct {
		named                        []string
		first, second, want, warning string
	}{
		{nil, "k,zip_code\nx,007\n", "k,Zip Code\ny,12\n", `{"k":"y","zip_code":"12"}`, warning},
		{nil, "k,zip_code\nx,007\n", "Zip Code;k\n12;y\n", `{"zip_code":"12","k":"y"}`, warning},
		{nil, "k,a\nx,1\n", "k,A,a\ny,2,3\n", `{"k":"y","A":2,"a":3}`, ""},
		{nil, "k,ab,Ab\nx,1,2\n", "k,AB\ny,3\n", `{"k":"y","AB":3}`, ""},
		{nil, "k,-\nx,1\n", "k,_\ny,2\n", `{"k":"y","_":2}`, ""},
		{[]string{"a", "A"}, "k,a\nx,1\n", "k,A\ny,2\n", `{"k":"y","A":2}`, ""},
	} {
		for _, surveyed := range []bool{true, false} {
			got := readSeries(t, config.WithNamedColumns(config.Source{}, c.named), surveyed, c.first, c.second)
			expectLast(t, got, c.want)
			expectWarning(t, got, c.warning)
		}
	}
}

func TestAColumnThatWasEmptyTakesItsFilesDecimalComma(t *testing.T) {
	text := "a;b\n" + strings.Repeat(";1,5\n", 10_000) + "1.234;2\n"
	expectLast(t, read(t, "f.csv", text, format.Options{}, 1<<12), `{"a":1234,"b":2}`)
}

func TestSettingsEditedBeforeResumingApplyOrAreRefused(t *testing.T) {
	for _, c := range []struct {
		begun, rest string
		settings    config.Source
		want        string
	}{
		{"a;b\n007;5\n", "12;1.234\n", config.Source{Decimal: ","}, `3 {"a":"12","b":1234}`},
		{"a;b\nx;1,234\n", "y;2,345\n", config.Source{Decimal: "."}, `3 {"a":"y","b":2345}`},
		{"a\n5\n", "007\n6\n", config.Source{Decimal: "."}, `4 {"a":6}`},
		{"a\n5\n", "2,5\n", config.Source{Decimal: ",", Delimiter: ";"}, `3 {"a":2.5}`},
		{"a:b\nx:y\n", "1:2\n", config.Source{Delimiter: ":"}, "delimiter has been changed"},
		{"Zip Code\n007\n", "12\n", config.WithNamedColumns(config.Source{}, []string{"zip_code"}), `3 {"zip_code":"12"}`},
		{"a\nx\n", "\xE8\n", config.Source{Encoding: "windows-1250"}, `3 {"a":"č"}`},
		{"a\n\xE8\n", "\xE8\n", config.Source{Encoding: "windows-1250"}, "encoding has been changed since this file was begun"},
		{"a,b\nx,y\n", "1,2\n", config.Source{Columns: []string{"c", "d"}}, "columns has been changed"},
		{"a,b\nx,y\n", "\"z,w\n", config.Source{Quoting: "none"}, `3 {"a":"\"z","b":"w"}`},
		{"\uFEFFa\né\n", "é\n", config.Source{Encoding: "cp1252"}, `3 {"a":"é"}`},
		{"a,b\nx,y\n", "1,2\n", config.Source{Delimiter: ";"}, "delimiter has been changed"},
		{"a,b\nx,y\n", "1,2\n", config.Source{HeaderLine: 2}, "header_line has been changed"},
		{"T\n\na,b\n1,2\n", "3,4\n", config.Source{Delimiter: ",", HeaderLine: 3}, `5 {"a":3,"b":4}`},
	} {
		from := read(t, "f.csv", c.begun, format.Options{}, 100).after[0]
		expectLast(t, resume(t, "f.csv", c.begun+c.rest, with(c.settings), from), c.want)
		expectLines(t, resume(t, "f.csv", c.begun, with(c.settings), from))
	}
}

func TestAPositionOfVersion1KeepsItsTypes(t *testing.T) {
	from := source.Position{Origin: "f.csv", Offset: 12, Line: 2, Mark: `{"v":1,"format":"csv","encoding":"utf-8","eol":10,` +
		`"header":{"delimiter":59,"eol":10,"names":["a","b"],"least":2,"most":2},"types":{"kinds":{"a":"text","b":"comma"}}}`}
	expectLines(t, resume(t, "f.csv", "a;b\n007;1,5\n12;1.234\n", with(config.Source{HeaderLine: 1}), from), `3 {"a":"12","b":1234}`)
	expectLines(t, resume(t, "f.csv", "a;b\n007;1,5\n12;1.234\n", with(config.Source{Decimal: "."}), from), `3 {"a":"12","b":1.234}`)
}
