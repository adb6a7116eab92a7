package format_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func expectLines(t *testing.T, got result, want ...string) {
	t.Helper()
	if !slices.Equal(got.lines, want) {
		t.Errorf("got\n%.2000s\nwant\n%s", strings.Join(got.lines, "\n"), strings.Join(want, "\n"))
	}
}

func expectLast(t *testing.T, got result, want string) {
	t.Helper()
	if len(got.lines) == 0 || !strings.Contains(got.lines[len(got.lines)-1], want) {
		t.Errorf("got %.300q, want %q", got.lines, want)
	}
}

func with(settings config.Source) format.Options {
	return format.Options{Source: settings, Whole: true}
}

func TestWorkbooks(t *testing.T) {
	for name, sheet := range map[string]string{"customers.xlsx": "customers", "mac.xlsx": ""} {
		got := checkInvariants(t, name, fixture(t, name), with(config.Source{Sheet: sheet}), 1)
		expectLines(t, got,
			`4 {"id":1,"name":"Zoë \"Z\"\nLi","zip":"00501","card":12345678901234567890,"since":"2024-01-31","seen":"2024-01-31T09:30:15","spent":1234.1,"vip":true,"opens":"09:30:00"}`,
			`6 {"id":2,"name":null,"zip":"02134","card":123456789012345,"since":null,"seen":null,"spent":null,"vip":false,"opens":null}`)
		if !strings.Contains(got.warnings, "H6 holds the error #DIV/0!") {
			t.Errorf("%s: got warnings %q", name, got.warnings)
		}
	}
	expectLast(t, read(t, "f.xlsx", fixture(t, "customers.xlsx"), with(config.Source{Sheet: "Other"}), 1), `there is no sheet "Other"`)
}

func TestOnlyATableBesideNotesIsChosenUnasked(t *testing.T) {
	expectLast(t, read(t, "f.xlsx", fixture(t, "customers.xlsx"), with(config.Source{}), 1), `6 {"id":2`)
	parts := workbookParts("")
	parts["b.xml"] = `<b><sheets><sheet name="S" id="1"/><sheet name="T" id="1"/></sheets></b>`
	expectLast(t, read(t, "f.xlsx", zipped(t, parts, nil), with(config.Source{}), 1), `several sheets have data; set sheet to one of ["S" "T"]`)
}

// workbookParts are those of a workbook whose sheet has these rows under the
// header a. Its style 1 is a date.
func workbookParts(rows string) map[string]string {
	return map[string]string{
		"_rels/.rels": `<R><Relationship Type="x/officeDocument" Target="/b.xml"/></R>`,
		"b.xml":       `<b><workbookPr date1904="0"/><sheets><sheet name="S" id="1"/></sheets></b>`,
		"_rels/b.xml.rels": `<R><Relationship Id="1" Type="x/worksheet" Target="s.xml"/>` +
			`<Relationship Type="x/styles" Target="f.xml"/><Relationship Type="x/sharedStrings" Target="t.xml"/></R>`,
		"f.xml": `<f><numFmts><numFmt numFmtId="164" formatCode="[h]:mm"/></numFmts><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></f>`,
		"t.xml": `<sst><si><r><t>x_x000D_</t></r></si></sst>`,
		"s.xml": `<w><sheetData><row><c t="str"><v>a</v></c></row>` + rows + `</sheetData></w>`,
	}
}

func workbookWith(t testing.TB, rows string) string {
	t.Helper()
	return zipped(t, workbookParts(rows), nil)
}

// zipped returns an archive, in which some parts may claim to unpack to another size.
func zipped(t testing.TB, parts map[string]string, claimedBytes map[string]uint64) string {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, text := range parts {
		create, header := archive.CreateHeader, &zip.FileHeader{Name: name}
		if claimedBytes[name] > 0 {
			create, header.UncompressedSize64, header.CompressedSize64 = archive.CreateRaw, claimedBytes[name], uint64(len(text))
		}
		part, err := create(header)
		if err == nil {
			_, err = io.WriteString(part, text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

var sheetCases = map[string]string{
	`<row><c><v>1.1000000000000001</v></c></row>`:                                 `{"a":1.1}`,
	`<row><c><v>1.23456789012346E+17</v></c></row>`:                               `{"a":123456789012346000}`,
	`<row><c s="1"><v>59</v></c></row>`:                                           `{"a":"1900-02-28"}`,
	`<row><c s="1"><v>45292.5</v></c></row>`:                                      `{"a":"2024-01-01T12:00:00"}`,
	`<row><c t="inlineStr"><is><t>x_x0009_</t><rPh><t>y</t></rPh></is></c></row>`: `{"a":"x\t"}`,
	`<row><c><f>1+1</f><v/></c></row>`:                                            "formula in A2 has never been calculated",
	`<row><c t="s"><v>7</v></c></row>`:                                            "damaged",
	`<row><c><v>1</v></c>`:                                                        "damaged",
	`<row r="2000000"/>`:                                                          "damaged",
	`<row><c r="ZZZZZZZZZZZZZZZZ2"/></row>`:                                       "damaged",
}

func TestCells(t *testing.T) {
	for rows, want := range sheetCases {
		expectLast(t, read(t, "f.xlsx", workbookWith(t, rows), with(config.Source{}), 1), want)
	}
	stray := strings.Repeat(`<row><c><v>1</v></c></row>`, 1000) + `<row><c r="AB1002"><v>1</v></c></row>`
	expectLast(t, read(t, "f.xlsx", workbookWith(t, stray), with(config.Source{}), 1<<16), "cell AB1002 lies outside")
}

func TestParquet(t *testing.T) {
	expectLines(t, checkInvariants(t, "f.parquet", fixture(t, "types.parquet"), format.Options{}, 1),
		`1 {"id":1,"name":"Zoë","big":12345678901234567890.123456789,"small":-0.05,"u":18446744073709551615,"f":0.1,"b":true,`+
			`"d":"2024-01-31","t":"2024-01-31T09:30:15.25","tz":"2024-01-31T09:30:00Z","c":"09:30:00","g":"123e4567-e89b-12d3-a456-426614174000",`+
			`"raw":"aGk=","l":[[1,null],[],null,[2]],"s":{"a":[{"x":1,"y":"p"},null],"b":null},"m":{"1":"a","2":null}}`,
		`2 {"id":2,"name":null,"big":null,"small":null,"u":null,"f":null,"b":null,"d":null,"t":null,"tz":null,"c":null,"g":null,"raw":null,"l":[],"s":null,"m":{}}`)
	for _, codec := range []string{"gzip", "zstd", "lz4", "brotli", "uncompressed"} {
		expectLines(t, read(t, "f.parquet", fixture(t, codec+".parquet"), format.Options{}, 100),
			`1 {"id":0,"name":"n0"}`, `2 {"id":1,"name":"n1"}`, `3 {"id":2,"name":"n2"}`)
	}
}

func TestParquetRowGroups(t *testing.T) {
	type row struct{ N []int32 }
	var file bytes.Buffer
	var rows []row
	var want []string
	for i := range int32(7) {
		rows, want = append(rows, row{[]int32{i, 9}}), append(want, fmt.Sprintf(`%d {"N":[%d,9]}`, i+1, i))
	}
	if err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(3)); err != nil {
		t.Fatal(err)
	}
	expectLines(t, checkInvariants(t, "f.parquet", file.String(), format.Options{}, 1), want...)
}

func TestOtherKindsOfFileSayWhatToDo(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"f.xls", "\xD0\xCF\x11\xE0", "save it as .xlsx"},
		{"f.xlsx", "\xD0\xCF\x11\xE0", "without a password"},
		{"f.ods", "PK\x03\x04mimetypeapplication/vnd.oasis.opendocument.spreadsheet", "OpenDocument"},
		{"f.xlsx", "a,b\n1,2\n", "set format"},
		{"f.xlsx", "", "empty"},
		{"f.xlsx", fixture(t, "mac.xlsx")[:900], "cut short"},
		{"f.parquet", fixture(t, "types.parquet")[:900], "cut short"},
		{"f.bin", fixture(t, "types.parquet"), "set format: parquet"},
	} {
		expectLast(t, read(t, c.name, c.text, format.Options{}, 1), c.want)
	}
}

func checkValid(t *testing.T, name, text string) {
	t.Helper()
	expectValid(t, read(t, name, text, format.Options{Once: true}, 1<<12))
}

func expectValid(t *testing.T, got result) {
	t.Helper()
	for _, line := range got.lines[:len(got.after)] {
		if _, object, _ := strings.Cut(line, " "); object[0] != '!' && event.Validate([]byte(object)) != nil {
			t.Errorf("invalid JSON: %q", object)
		}
	}
}

func FuzzSheet(f *testing.F) {
	for rows := range sheetCases {
		f.Add(rows)
	}
	f.Fuzz(func(t *testing.T, rows string) { checkValid(t, "f.xlsx", workbookWith(t, rows)) })
}

func FuzzBinaryFiles(f *testing.F) {
	for _, name := range []string{"mac.xlsx", "types.parquet", "uncompressed.parquet"} {
		f.Add(fixture(f, name), filepath.Ext(name) == ".xlsx")
	}
	f.Fuzz(func(t *testing.T, text string, isWorkbook bool) {
		checkValid(t, map[bool]string{true: "f.xlsx", false: "f.parquet"}[isWorkbook], text)
	})
}

func TestNoDamagedByteOfParquetPanics(t *testing.T) {
	whole := fixture(t, "uncompressed.parquet")
	for i := range len(whole) {
		checkValid(t, "f.parquet", whole[:i]+string([]byte{^whole[i]})+whole[i+1:])
	}
}

// bareSnappy leaves a page with no values empty, as parquet-mr has done.
type bareSnappy struct{ compress.Codec }

func (c bareSnappy) Encode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Encode(dst, src)
}

func TestParquetPageOfOnlyNulls(t *testing.T) {
	type row struct {
		Value *float32 `parquet:"value,optional"`
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{}}, parquet.DataPageVersion(2), parquet.Compression(bareSnappy{&parquet.Snappy})); err != nil {
		t.Fatal(err)
	}
	expectLines(t, read(t, "f.parquet", file.String(), format.Options{}, 100), `1 {"value":null}`)
}

func TestParquetTimesOfSparkFarFromToday(t *testing.T) {
	type row struct {
		At deprecated.Int96 `parquet:"at"`
	}
	var rows []row
	for _, year := range []int{1, 9999, 290000} {
		const microsPerDay = 24 * 60 * 60 * 1_000_000
		julian := time.Date(year, 1, 2, 3, 0, 0, 0, time.UTC).UnixMicro() + 2_440_588*microsPerDay // wraps, as in Spark
		nanos := julian % microsPerDay * 1000
		rows = append(rows, row{deprecated.Int96{uint32(nanos), uint32(nanos >> 32), uint32(julian / microsPerDay)}})
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	expectLines(t, read(t, "f.parquet", file.String(), format.Options{}, 100),
		`1 {"at":"0001-01-02T03:00:00Z"}`, `2 {"at":"9999-01-02T03:00:00Z"}`, `3 {"at":"290000-01-02T03:00:00Z"}`)
}
