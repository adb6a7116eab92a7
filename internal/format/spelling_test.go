package format_test

import (
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

func TestHeadersTakeThePipelinesSpelling(t *testing.T) {
	for _, c := range []struct {
		header string
		named  []string
		want   string
	}{
		{"Customer_ID ,Name", []string{"customer_id"}, `2 {"customer_id":1,"Name":2}`},
		{"Customer ID,NAME", []string{"customer_id", "name"}, `2 {"customer_id":1,"name":2}`},
		{"ID,id", []string{"id"}, `2 {"ID":1,"id":2}`},
		{"ID,b", []string{"id", "ID"}, `2 {"ID":1,"b":2}`},
		{"ID,Id", []string{"id"}, `fault f.csv:1: "id" could be the column "ID" or "Id"; spell it in the pipeline as the header does`},
	} {
		expectLines(t, checkInvariants(t, "f.csv", c.header+"\n1,2\n", with(config.WithNamedColumns(config.Source{}, c.named)), 1), c.want)
	}
}

func TestTimeColumns(t *testing.T) {
	for _, c := range []struct {
		format, cells, want, warning string
		dates                        source.DateOrder
	}{
		{"", "31/01/2024\n1/2/2024 9:30", `{"t":"1/2/2024 9:30"}`, `day_first, because of "31/01/2024"`, source.DayFirst},
		{"", "01-31-2024\n01-02-2024", `{"t":"01-02-2024"}`, "month_first", source.MonthFirst},
		{cells: "03/04/2024\n01/02/2024", want: `{"t":"01/02/2024"}`},
		{cells: "31/01/2024\n01/31/2024", want: `{"t":"01/31/2024"}`},
		{format: "day_first", cells: "31/01/2024", want: `{"t":"31/01/2024"}`},
		{cells: "45292\n45293.5", want: "set time_format to excel or unix"},
		{cells: "1000\n45292", want: `{"t":45292}`},
		{format: "excel", cells: "45292", want: `{"t":45292}`},
		{cells: "240131\n240201", want: "could be a date or a count since 1970; set time_format"},
		{cells: "31012024", want: "could be a date"},
		{cells: "31012024\n1022024", want: "could be a date"},
		{cells: "202401310930", want: "could be a date"},
		{format: "unix", cells: "31012024", want: `{"t":31012024}`},
		{cells: "240131\n999999", want: `{"t":999999}`},
	} {
		for _, whole := range []bool{true, false} {
			opts := with(config.Source{Time: "t", TimeFormat: c.format})
			opts.Whole = whole
			got := read(t, "f.csv", "t\n"+c.cells+"\n", opts, 1)
			expectLast(t, got, c.want)
			expectWarning(t, got, c.warning)
			if got.dates != c.dates {
				t.Errorf("%q: got the order %d, want %d", c.cells, got.dates, c.dates)
			}
		}
	}
}

func TestTimesLikeDaysAreRefusedInJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"t":45292}`:                       "f.jsonl:1: the time 45292 could be a spreadsheet's days",
		`{"t":1000}` + "\n" + `{"t":45292}`: `2 {"t":45292}`,
		`{"t":31012024}`:                    "f.jsonl:1: the time 31012024 could be a date",
		`{"t":1706736600}`:                  `1 {"t":1706736600}`,
	} {
		expectLast(t, checkInvariants(t, "f.jsonl", text+"\n", with(config.Source{Time: "t"}), 1), want)
	}
	expectLines(t, read(t, "f.jsonl", `{"t":45292}`, with(config.Source{Time: "t", TimeFormat: "unix"}), 1), `1 {"t":45292}`)
}

func TestYAMLThatWouldLosePartOfAValueIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"- when: !blocked && n > 1":       "leading ! as a tag; put the value on line 1 in quotes",
		"- when: !blocked":                "leading !",
		"- when: ! blocked":               "leading !",
		"- when: ! (n > 1)":               "leading !",
		"- when: !!blocked":               "leading !",
		"- a:\n  - x\n  - !y":             "on line 3",
		"- {when: n > 1,000, drop: true}": `leaves "000" on line 1 alone`,
		"- { when: n > 1,000 }":           `leaves "000"`,
		"- { when: n > 1,000\n  }":        `leaves "000"`,
		"- {name: Zoë, née Öz}":           `leaves "née Öz"`,
	} {
		expectLast(t, read(t, "f.yaml", text, with(config.Source{}), 1), want)
	}
	expectLines(t, read(t, "f.yaml", `- {a: "!x", b: !!str 1, c: , d: x != y, e: '1,000', f: , g : }`, with(config.Source{}), 1),
		`1 {"a":"!x","b":"1","c":null,"d":"x != y","e":"1,000","f":null,"g":null}`)
}

func TestANoBreakSpaceInYAMLIsNamed(t *testing.T) {
	expectLast(t, read(t, "f.yaml", "- a:\u00A01\n  b: 2\n", with(config.Source{}), 1), "line 1 has a no-break space")
}
