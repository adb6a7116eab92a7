package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
	"example.com/garnish/internal/format/stream"
	"example.com/garnish/internal/testkit"
)

// result has a line for each record, "LINE JSON" or "LINE ! error", and one
// for a fault that ended the reading.
type result struct {
	lines    []string
	after    []source.Position
	warnings string
	dates    source.DateOrder // of the last record
}

func expectWarning(t *testing.T, got result, want string) {
	t.Helper()
	if !strings.Contains(got.warnings, want) || want == "" && got.warnings != "" {
		t.Errorf("got warnings %q, want %q, with %q", got.warnings, want, got.lines)
	}
}

func opener(text string) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
}

func drain(t testing.TB, r source.Reader, size int, err error) (got result) {
	t.Helper()
	for c := (source.Chunk{Size: size}); err == nil; {
		err = r.Read(t.Context(), &c)
		c.Decode()
		for i, record := range c.Records {
			line := fmt.Sprintf("%d %s", record.Line, record.JSON)
			if record.Err != nil {
				line += "! " + record.Err.Error()
			}
			got.lines, got.after, got.dates = append(got.lines, line), append(got.after, c.After(i)), record.Dates
		}
		for _, w := range c.Warnings {
			got.warnings += w.Message + "\n"
		}
	}
	if !errors.Is(err, io.EOF) {
		got.lines = append(got.lines, "fault "+err.Error())
	}
	return got
}

func read(t testing.TB, name, text string, opts format.Options, size int) result {
	t.Helper()
	r, err := openText(name, opener(text), opts)
	return drain(t, r, size, err)
}

func resume(t testing.TB, name, text string, opts format.Options, from source.Position) result {
	t.Helper()
	r, err := format.NewSeries(opts).Open(format.Part{Origin: name, Open: opener(text)}, from)
	return drain(t, r, 16, err)
}

// checkInvariants reads a text in chunks of each size, and again from each
// position, and expects the same every time.
func checkInvariants(t *testing.T, name, text string, opts format.Options, sizes ...int) result {
	t.Helper()
	want := read(t, name, text, opts, 1<<16)
	for _, size := range sizes {
		got := read(t, name, text, opts, size)
		if !slices.Equal(got.lines, want.lines) {
			t.Fatalf("in chunks of %d: got %q, want %q", size, got.lines, want.lines)
		}
		for i, from := range got.after {
			if rest := resume(t, name, text, opts, from).lines; !slices.Equal(rest, want.lines[i+1:]) {
				t.Fatalf("after record %d in chunks of %d: got %q, want %q", i, size, rest, want.lines[i+1:])
			}
		}
	}
	return want
}

func utf16LE(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

var cases = []struct {
	name, text string
	settings   config.Source
	want       []string // a prefix of each line of the result
	warning    string
}{
	{name: "empty.csv"},
	{name: "blank lines.jsonl", text: "\uFEFF{\"a\":1}\r\n\n  \n{\"a\": 2}", want: []string{`1 {"a":1}`, `4 {"a": 2}`}},
	{name: "cr.jsonl", text: "{\"a\":1}\r{\"a\":2}\r", want: []string{`1 {"a":1}`, `2 {"a":2}`}},
	{name: "stray byte.jsonl", text: "{\"a\":\"\xE9\"}\n{}\n", want: []string{"1 ! byte 0xE9 is not UTF-8; if the file is in another encoding", "2 {}"}},
	{name: "bad first line.jsonl", text: "{\"a\":\n{\"b\":1}\n", want: []string{`1 {"a":`, `2 {"b":1}`}},
	{name: "array first.jsonl", text: "[1]\n{}\n", want: []string{`1 [1]`, `2 {}`}},
	{name: "pretty.jsonl", text: "{\n \"a\": 1\n}\n{\n \"a\": \"x y\"\n}\n", want: []string{`1 {"a":1}`, `4 {"a":"x y"}`}},
	{name: "array.jsonl", text: "[\n{\"a\":1},\n{\"a\":\"]\"}\n]\n", want: []string{`2 {"a":1}`, `3 {"a":"]"}`}},
	{name: "joined.json", text: `{"a":1}{"a":1 2}`, want: []string{`1 {"a":1}`, `1 {"a":1 2}`}},
	{name: "cut record.json", text: "[{\"a\":1},\n{\"a\":", want: []string{`1 {"a":1}`, "2 ! the text ends inside"}},
	{name: "cut array.json", text: `[{"a":1}`, want: []string{`1 {"a":1}`, "1 ! the text ends before the ]"}},
	{name: "after the array.json", text: "[]x", want: []string{"1 ! there is more text after"}},
	{name: "bare words.json", text: "[1,true]", want: []string{"1 1", "1 true"}},
	{name: "no records.json", text: "[ ]\n"},
	{name: "lines.log", text: "a \"b\"\r\n\nc", want: []string{`1 {"line":"a \"b\""}`, `3 {"line":"c"}`}},
	{name: "list.yaml", text: "# c\n- &x {z: 1.50, a: 007, c: NO}\n- <<: *x\n  a: ~\n---\nb: 0x10\n---\n5\n", want: []string{
		`2 {"z":1.50,"a":"007","c":"NO"}`, `3 {"z":1.50,"c":"NO","a":null}`, `6 {"b":16}`, "8 ! a record must be a map"}},
	{name: "syntax.yaml", text: "a: 1\n---\na: [\n", want: []string{`1 {"a":1}`, "fault syntax.yaml:"}},

	{name: "F18.csv", text: "\uFEFF\"id\",b\r\n1,\"x\r\ny\"\r\n2,\"\"\"\"\r\n", want: []string{`2 {"id":1,"b":"x\r\ny"}`, `4 {"id":2,"b":"\""}`}},
	{name: "F17.csv", text: "a,b\n1,x\n2,\"y\nz", want: []string{`2 {"a":1,"b":"x"}`, "3 ! a quoted cell is never closed"}},
	{name: "types.csv", text: "n,zip,c,e\n\"1\",007,NA,\nNA,12,\"\",\n", want: []string{
		`2 {"n":1,"zip":"007","c":"NA","e":null}`, `3 {"n":null,"zip":"12","c":"","e":null}`}},
	{name: "nulls from R.csv", text: "c\n\"NA\"\nNA\n\"DE\"\n", settings: config.Source{Nulls: []string{"NA"}},
		want: []string{`2 {"c":"NA"}`, `3 {"c":null}`, `4 {"c":"DE"}`}},
	{name: "declared.csv", text: "a,b,c\n007,Yes,1\nx,0,2\n", warning: `declared.csv:3: "x" in column "a"`,
		settings: config.Source{Types: config.Types{All: "text", Columns: map[string]string{"a": "number", "b": "boolean"}}},
		want:     []string{`2 {"a":7,"b":true,"c":"1"}`, `3 {"a":"x","b":false,"c":"2"}`}},
	{name: "absent.csv", text: "a,b\n", settings: config.Source{Types: config.Types{Columns: map[string]string{"z": "text"}}},
		want: []string{`fault absent.csv: types names the column "z", but the columns are a, b`}},
	{name: "names.csv", text: ",a, a ,a_2,\n0,1,2,3,\n", warning: "a_3", want: []string{`2 {"column_1":0,"a":1,"a_3":2,"a_2":3}`}},
	{name: "widths.csv", text: "a,b\n1,2,3\n4\n5,6\n7,x,\n", want: []string{
		"2 ! 3 fields where the header has 2; quote cells that hold a comma", "3 ! 1 field where", `4 {"a":5,"b":6}`, "5 ! 3 fields"}},
	{name: "trailing.csv", text: "a,b\n1,x,\n,,\n3,5\" nail,\n", want: []string{`2 {"a":1,"b":"x"}`, `4 {"a":3,"b":"5\" nail"}`}},
	{name: "padded.csv", text: "a, b\n1, \"x, y\"\n", want: []string{`2 {"a":1,"b":"x, y"}`}},
	{name: "mac.csv", text: "a|b\r1|\"x\ny\"\r2|z\r", want: []string{`2 {"a":1,"b":"x\ny"}`, `3 {"a":2,"b":"z"}`}},
	{name: "european.csv", text: "a;b\nZ\xFCrich;1.234,5\nBern;2\n", settings: config.Source{Encoding: "windows-1252"}, warning: "decimal comma",
		want: []string{`2 {"a":"Zürich","b":1234.5}`, `3 {"a":"Bern","b":2}`}},
	{name: "unsettled marks.csv", text: "a\n\"1,234\"\n", warning: "set decimal", want: []string{`2 {"a":"1,234"}`}},
	{name: "total.csv", text: "a\n1\n2\n3\nTotal\n", want: []string{`2 {"a":1}`, "3", "4", "5 ! this looks like a row of totals"}},
	{name: "few rows.csv", text: "a\nabout 1\n2\n3\n", warning: `few rows.csv:2: "about 1" in column "a" is not a number`, want: []string{`2 {"a":"about 1"}`, `3 {"a":2}`, "4"}},
	{name: "gaps.csv", text: "a\n#N/A\nn/a\nNaN\n2\n", want: []string{`2 {"a":null}`, `3 {"a":null}`, `4 {"a":null}`, `5 {"a":2}`}},
	{name: "thousands.csv", text: "a\n\"1,234\"\n", settings: config.Source{Decimal: "."}, want: []string{`2 {"a":1234}`}},
	{name: "points.csv", text: "a;b\nx;1.200\ny;950\n", want: []string{`fault points.csv: "1.200" in column "b" can be read in two ways`}},
	{name: "sure points.csv", text: "a;b\n0.5;1.200\n", want: []string{`2 {"a":0.5,"b":1.200}`}},
	{name: "plain points.csv", text: "a,b\nx,1.200\n", want: []string{`2 {"a":"x","b":1.200}`}},
	{name: "both marks.tsv", text: "a\tb\n1.200\t1.001,5\n", warning: "decimal comma", want: []string{`2 {"a":1200,"b":1001.5}`}},
	{name: "mixed marks.csv", text: "a;b\nx;1.5\ny;2,5\n", want: []string{`2 {"a":"x","b":1.5}`, `3 {"a":"y","b":2.5}`}},
	{name: "lakhs.csv", text: "a\n\"12,34,567.50\"\n\"1,234\"\n", want: []string{`2 {"a":1234567.50}`, `3 {"a":1234}`}},
	{name: "no lakhs.csv", text: "a\n\"1,23,456,789\"\n\"1,23,45\"\n", settings: config.Source{Decimal: "."}, want: []string{`2 {"a":"1,23,456,789"}`, "3"}},
	{name: "signs.csv", text: "a\n(5)\n(6)\n(7)\n(8)\n", want: []string{`2 {"a":"(5)"}`, "3", "4", "5"}},
	{name: "telephones.csv", text: "a\n+4930\n+4940\n+4950\n", want: []string{`2 {"a":"+4930"}`, "3", "4"}},
	{name: "declared signs.csv", text: "a;b\n1.234,5-;(1,5)\n\u22122; +,5 \n", settings: config.Source{Types: config.Types{All: "number"}},
		warning: "decimal comma", want: []string{`2 {"a":-1234.5,"b":-1.5}`, `3 {"a":-2,"b":0.5}`}},
	{name: "stray quotes.tsv", text: "a\tb\n1\t\"big\n2\tnail 5\"\n", want: []string{"2 ! a quoted cell runs on to line 3"}},
	{name: "row names.csv", text: "\"a\",\"b\"\n\"1\",\"x\",5\n\"2\",\"y\",6\n", warning: "taken as a row name", want: []string{`2 {"column_1":1,"a":"x","b":5}`, "3"}},
	{name: "footer.csv", text: "a|b\n1|2\n(1 row)\n", want: []string{"2", "3 ! 1 field where the header has 2; remove the line if it is a footer"}},
	{name: "no header.csv", text: "1,x\n2,y\n", want: []string{"fault no header.csv:1: this line looks like a row, not a header; set columns"}},
	{name: "years.csv", text: "a,2024\nx,1\n", want: []string{`2 {"a":"x","2024":1}`}},
	{name: "unknown.dat", text: "a,b\n", warning: "set format", want: []string{"1 a,b"}},
	{name: "labels.csv", text: "Report:,Users\nMade:,2024-01-01\n\na,b\n1,x\n", warning: "labels.csv:4", want: []string{`5 {"a":1,"b":"x"}`}},
	{name: "named.csv", text: "Users,,2024\n\nID,b,c\nx,y,z\n", settings: config.WithNamedColumns(config.Source{}, []string{"id"}),
		warning: "named.csv:3", want: []string{`4 {"id":"x","b":"y","c":"z"}`}},
	{name: "summary.csv", text: "a,b,c\n1,2,x\n3,4,x\n\nfrom,in,out,to\n0,6,0,6\n", want: []string{"fault summary.csv:5: this could be the header under a title, or that of a summary"}},
	{name: "named summary.csv", text: "a,b,c\n1,2,x\n\nfrom,in,out,to\n0,6,0,6\n", settings: config.WithNamedColumns(config.Source{}, []string{"b"}),
		want: []string{`2 {"a":1,"b":2,"c":"x"}`, "4 ! 4 fields", "5 ! 4 fields"}},
	{name: "statement.csv", text: "Bank,Some\nAccount,12\nFrom,2024\n\na,b,c\n1,2,3\n", settings: config.WithNamedColumns(config.Source{}, []string{"bank", "a"}),
		warning: "statement.csv:5", want: []string{`6 {"a":1`}},
	{name: "named labels.csv", text: "a,b\nx,y\n\nn,min,max\n1,2,3\n", settings: config.WithNamedColumns(config.Source{}, []string{"b"}),
		want: []string{"fault named labels.csv:4: this could be the header under a title"}},
	{name: "two columns.csv", text: "a,b\nx,1\ny,2\nz,3\n\nn,min,max\n3,1,3\n", want: []string{"fault two columns.csv:6: this could be the header under a title"}},
	{name: "text summary.csv", text: "#a,b,c\nx,y,z\n\nn,in,out,all\n1,0,0,1\n", settings: config.WithNamedColumns(config.Source{}, []string{"b"}),
		want: []string{`2 {"#a":"x"`, "4 ! 4 fields", "5 ! 4 fields"}},
	{name: "wide title.csv", text: "Konto;DE12;EUR\nVon;1.1.2024;\n\nTag;Text;Betrag\n2.1.2024;Miete;5\n", settings: config.WithNamedColumns(config.Source{}, []string{"Betrag"}),
		warning: "wide title.csv:4", want: []string{`5 {"Tag":"2.1.2024"`}},
	{name: "comments.csv", text: "# by,tool,x\n# a,1,x\n# b,2,x\na,b,c,d\n1,2,3,4\n", warning: "comments.csv:4", want: []string{`5 {"a":1`}},
	{name: "named value.csv", text: "a,b\nAnn,admin\n\nBob,user\n", settings: config.WithNamedColumns(config.Source{}, []string{"user"}),
		warning: "it is line 4 that has a name", want: []string{`2 {"a":"Ann"`, `4 {"a":"Bob"`}},
	{name: "colon.csv", text: "Name:,City\n\nAnn,Oslo\n", want: []string{`3 {"Name:":"Ann"`}},
	{name: "address.csv", text: "a,b\n1,\"Main St\nOslo, Norway\"\n", want: []string{`2 {"a":1`}},
	{name: "marks between commas.csv", text: "a,b\n\"1.234,5\",1.250\n", want: []string{`fault marks between commas.csv: "1.250" in column "b" can be read in two ways`}},
	{name: "stray byte.csv", text: "a\né\n\xE9\n", want: []string{`2 {"a":"é"}`, "3 ! byte 0xE9"}},
	{name: "utf-16.csv", text: utf16LE("\uFEFFsep=;\r\na;b\r\n1;😀\r\n2;é\r\n"), want: []string{`3 {"a":1,"b":"😀"}`, `4 {"a":2,"b":"é"}`}},
	{name: "title.csv", text: "Report,,\n,,\na,b,c\n1,2,3\n", warning: "title.csv:3", want: []string{`4 {"a":1,"b":2,"c":3}`}},
	{name: "unsettled title.csv", text: "Report,,\na,b,c\nx,y,z\n", want: []string{"fault unsettled title.csv:1: this looks like a title"}},
	{name: "header_line.csv", text: "a \"title\nx,y\na,b\n1,2\n", settings: config.Source{HeaderLine: 3}, want: []string{`4 {"a":1,"b":2}`}},
	{name: "two delimiters.csv", text: "a;b,c\nx;1,5\n", want: []string{"fault two delimiters.csv:1: the cells may be separated"}},
	{name: "workbook.csv", text: "PK\x03\x04", want: []string{"fault workbook.csv: this is a ZIP"}},
}

func TestFormats(t *testing.T) {
	for _, tt := range cases {
		t.Run(tt.name, func(t *testing.T) {
			for _, whole := range []bool{false, true} {
				got := checkInvariants(t, tt.name, tt.text, format.Options{Source: tt.settings, Whole: whole}, 1, 2, 3, 5, 8, 13, 21, 100)
				if !slices.EqualFunc(got.lines, tt.want, strings.HasPrefix) {
					t.Errorf("got %q, want %q", got.lines, tt.want)
				}
				expectWarning(t, got, tt.warning)
			}
		})
	}
}

func FuzzFormats(f *testing.F) {
	names := []string{"f.csv", "f.json", "f.jsonl", "f.txt", "f.yaml"}
	for _, tt := range cases {
		f.Add(tt.text, uint8(max(slices.Index(names, "f"+filepath.Ext(tt.name)), 0)), uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, kind, size uint8) {
		name := names[int(kind)%len(names)]
		got := checkInvariants(t, name, text[:min(len(text), 300)], format.Options{}, int(size))
		for _, line := range got.lines[:len(got.after)] {
			if _, object, _ := strings.Cut(line, " "); object[0] != '!' && !strings.Contains(name, "json") && event.Validate([]byte(object)) != nil {
				t.Errorf("invalid JSON: %q", object)
			}
		}
	})
}

// cellsOf returns the names and texts of the object in a line of a result.
func cellsOf(line string) (cells []string) {
	_, object, _ := strings.Cut(line, " ")
	for name, value := range event.Members([]byte(object)) {
		cells = append(cells, string(name), event.KindOf(value), string(event.Text(value)))
	}
	return cells
}

func TestCSVSpectrum(t *testing.T) {
	paths, _ := filepath.Glob(testkit.Outside(t, "csv-spectrum", "*.csv"))
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		expected, _ := os.ReadFile(strings.TrimSuffix(path, "csv") + "expected.jsonl")
		for eol, escaped := range map[string]string{"\n": `\n`, "\r\n": `\r\n`} {
			opts := format.Options{Source: config.Source{Types: config.Types{All: "text"}}}
			got := checkInvariants(t, path, strings.ReplaceAll(string(text), "\n", eol), opts, 1, 7)
			want := read(t, "want.json", strings.ReplaceAll(string(expected), `\n`, escaped), format.Options{}, 1<<10)
			if !slices.EqualFunc(got.lines, want.lines, func(a, b string) bool { return slices.Equal(cellsOf(a), cellsOf(b)) }) {
				t.Errorf("%s: got %q, want %q", path, got.lines, want.lines)
			}
		}
	}
}

func TestInputsAreJudgedOnTheirFirstRowsAndTablesOnAll(t *testing.T) {
	text := "a\n" + strings.Repeat("1\n", 10_000) + "01\n"
	input, table := read(t, "f.csv", text, format.Options{}, 1<<12), read(t, "f.csv", text, format.Options{Whole: true}, 1<<12)
	if input.lines[0] != `2 {"a":1}` || input.lines[10_000] != `10002 {"a":"01"}` || !strings.Contains(input.warnings, "f.csv:10002") {
		t.Errorf("input: %q, %q, %q", input.lines[0], input.lines[10_000], input.warnings)
	}
	if table.lines[0] != `2 {"a":"1"}` {
		t.Errorf("table: %q", table.lines[0])
	}
}

func TestF18LongLines(t *testing.T) {
	long := `{"a":"` + strings.Repeat("x", 1<<20) + `"}`
	got := read(t, "f.jsonl", long+"\n"+strings.Repeat("y", stream.MaxRecordBytes+1)+"\n{}\n", format.Options{}, 1<<16)
	if want := []string{"1 " + long, "2 ! " + stream.ErrTooLong.Error(), "3 {}"}; !slices.Equal(got.lines, want) {
		t.Errorf("got %.80q", got.lines)
	}
}

func TestAliasBombsAreRefused(t *testing.T) {
	bomb := bytes.NewBufferString("a0: &a0 [x, x]\n")
	for i := range 40 {
		fmt.Fprintf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, text := range []string{bomb.String(), "&a {b: *a}"} {
		if got := read(t, "f.yaml", text, format.Options{}, 1).lines; len(got) != 1 || !strings.Contains(got[0], "aliases expand") {
			t.Errorf("got %.200q", got)
		}
	}
}

func TestResumeGoesByWhatWasRead(t *testing.T) {
	from := read(t, "f.jsonl", "{\"a\":1}\nbad\n", format.Options{}, 100).after[0]
	if got := resume(t, "f.jsonl", "{\"a\":1}\n{\"mended\":1}\n", format.Options{}, from).lines; !slices.Equal(got, []string{`2 {"mended":1}`}) {
		t.Errorf("a mended file: %q", got)
	}
	for _, other := range []string{"{\"a\":2}\nbad\n", "{}"} {
		if got := resume(t, "f.jsonl", other, format.Options{}, from).lines; len(got) != 1 || !strings.Contains(got[0], "no longer the file") {
			t.Errorf("%q: %q", other, got)
		}
	}
}

func TestOfName(t *testing.T) {
	for name, want := range map[string]string{
		"a.CSV.gz": "csv", "a.tsv": "csv", "a.yml.zst": "yaml", "app.log.1": "text", "a.ndjson": "jsonl",
		"-": "jsonl", "a.csv/b": "jsonl", "https://example.com/a.json?v=1.csv": "json",
	} {
		if got := format.OfName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// openText reads one text as a source of its own.
func openText(origin string, open func() (io.ReadCloser, error), opts format.Options) (source.Reader, error) {
	series, part := format.NewSeries(opts), format.Part{Origin: origin, Open: open}
	if opts.Whole {
		if err := series.Survey([]format.Part{part}); err != nil {
			return nil, err
		}
	}
	return series.Open(part, source.Position{})
}
