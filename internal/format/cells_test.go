package format_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format"
)

// valuesOf returns the field a of each record, with spaces between.
func valuesOf(got result) string {
	values := make([]string, len(got.lines))
	for i, line := range got.lines {
		_, values[i], _ = strings.Cut(line, " ")
		if values[i][0] == '{' {
			values[i] = string(event.Member([]byte(values[i]), "a"))
		}
	}
	return strings.Join(values, " ")
}

// expectColumns reads each text, whose cells are parted by |, as the column a of an input and of a table.
func expectColumns(t *testing.T, cases map[string]string) {
	t.Helper()
	for cells, want := range cases {
		text := "k\ta\nx\t" + strings.ReplaceAll(cells, "|", "\nx\t") + "\n"
		for _, whole := range []bool{false, true} {
			if got := valuesOf(checkInvariants(t, "f.tsv", text, format.Options{Whole: whole}, 1)); got != want {
				t.Errorf("%s: got %s, want %s", cells, got, want)
			}
		}
	}
}

func TestTrueAndFalseAreBooleansInAnyCase(t *testing.T) {
	expectColumns(t, map[string]string{
		"True|true|TRUE|False":   "true true true false",
		`"true"|| FALSE |n/a|-`:  "true null false null null",
		"True|unknown":           `true "unknown"`,
		"TRUE|false|1|no":        "true false true false",
		"yes|no":                 `"yes" "no"`,
		"True|Lies|Heat|Ran|Jaw": `"True" "Lies" "Heat" "Ran" "Jaw"`,
	})
}

func TestOddCellsLeaveTheNumbersOfAColumnAlone(t *testing.T) {
	expectColumns(t, map[string]string{
		"900|pending":                     `900 "pending"`,
		"pending|pending|pending|900":     `"pending" "pending" "pending" 900`,
		"900|TBD|1000|about 5|7|12kg":     `900 "TBD" 1000 "about 5" 7 "12kg"`,
		"900|$5|1000":                     `900 "$5" 1000`,
		`1|n/a|NaN|#DIV/0!|None|\N|-|—| `: "1 null null null null null null null null",
		"1.5|inf":                         `1.5 "inf"`,
		"1|−2|(3)|4-|+5|.5| 6 |1 234":     "1 -2 -3 -4 5 0.5 6 1234",
		"1.5|2.5|3,5":                     `1.5 2.5 "3,5"`,
		"900|1,234|0.5":                   "900 1234 0.5",
		"NaN|#N/A":                        "null null",
	})
}

func TestColumnsOfTextAndCodesStayText(t *testing.T) {
	expectColumns(t, map[string]string{
		"10115|75001|01234":        `"10115" "75001" "01234"`,
		"10115|75001|SW1A 1AA":     `"10115" "75001" "SW1A 1AA"`,
		"1001|1002|A-17":           `"1001" "1002" "A-17"`,
		"12|14b|7":                 `"12" "14b" "7"`,
		"401.90|V45.81":            `"401.90" "V45.81"`,
		"3.1|3.10|3.1.2":           `"3.1" "3.10" "3.1.2"`,
		"Ann|Bob|1984|None":        `"Ann" "Bob" "1984" "None"`,
		"+12025550100|2025550100":  `"+12025550100" "2025550100"`,
		"+49|+1":                   `"+49" "+1"`,
		"612 345 678|699 111 222":  `"612 345 678" "699 111 222"`,
		"192.168.100.200|10.0.0.1": `"192.168.100.200" "10.0.0.1"`,
		"NA|DE":                    `"NA" "DE"`,
		"NA":                       `"NA"`,
	})
}

func TestCellsAfterTheSampleAreReadAsThoseInIt(t *testing.T) {
	for _, c := range []struct{ sampled, late, want string }{
		{"1", "pending", `"a":"pending"`},
		{"1", "#DIV/0!", `"a":null`},
		{"1", "007", `"a":"007"`},
		{"1", "2,5", `"a":2.5`},
		{"1", "1.250", `! "1.250" in column "a" can be read in two ways`},
		{"0.5", "1.250", `"a":1.250`},
		{"pending", "900", `"a":900`},
		{"n/a", "900", `"a":900`},
		{"", "NaN", `"a":null`},
		{"", "True", `"a":true`},
		{"true", "N/A", `"a":null`},
	} {
		text := "k;a\n" + strings.Repeat("x;"+c.sampled+"\n", 10_000) + "x;" + c.late + "\n"
		expectLast(t, read(t, "f.csv", text, format.Options{}, 1<<16), c.want)
	}
}

func TestACommaThatNothingSettlesIsRefusedWhereItIsUsed(t *testing.T) {
	const text = "k,a\nx,900\ny,\"1,234\"\n"
	if got := valuesOf(read(t, "f.csv", text, format.Options{}, 100)); got != `900 "1,234"` {
		t.Errorf("unused: got %s", got)
	}
	used := config.WithNamedColumns(config.Source{}, []string{"a"})
	expectLast(t, read(t, "f.csv", text, with(used), 100), `"1,234" in column "a" can be read in two ways`)
	used.Decimal = "."
	expectLast(t, read(t, "f.csv", text, with(used), 100), `"a":1234}`)
}

func TestCurrencySignsAreDroppedOnlyFromADeclaredNumber(t *testing.T) {
	const text = "k\ta\nx\t$1,250.50\nx\t-$7\nx\t(£5)\nx\t3 €\nx\t1$50\n"
	expectWarning(t, read(t, "f.tsv", text, with(config.WithNamedColumns(config.Source{}, []string{"a"})), 100), "have a currency sign")
	declared := config.Source{Types: config.Types{Columns: map[string]string{"a": "number"}}}
	if got := valuesOf(read(t, "f.tsv", text, with(declared), 100)); got != `1250.50 -7 -5 3 "1$50"` {
		t.Errorf("got %s", got)
	}
}

func TestNaNIsAGapInParquetAndYAML(t *testing.T) {
	type row struct {
		D float64
		F float32
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{math.NaN(), float32(math.NaN())}, {math.Inf(1), 1.5}}); err != nil {
		t.Fatal(err)
	}
	expectLines(t, read(t, "f.parquet", file.String(), format.Options{}, 100), `1 {"D":null,"F":null}`, `2 {"D":"Infinity","F":1.5}`)
	expectLines(t, read(t, "f.yaml", `- {a: .nan, b: ".nan"}`, format.Options{}, 100), `1 {"a":null,"b":".nan"}`)
}
