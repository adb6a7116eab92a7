package csv

import (
	stdcsv "encoding/csv"
	"errors"
	"slices"
	"strings"
	"testing"
)

func FuzzRowsAgreeWithTheStandardLibrary(f *testing.F) {
	f.Add("a,b\n\"x\"\"\n\",\r\n\n\"\"")
	f.Add("a\"b,\"c\"d\n\"e")
	f.Fuzz(func(t *testing.T, text string) {
		d, data := dialect{Delimiter: ',', EOL: '\n'}, []byte(text)
		var got [][]string
		whole := 0
		for start := 0; start < len(data); {
			cells, end, err := d.row(nil, data, start)
			if data[end-1] == '\n' && !errors.Is(err, errUnclosed) {
				whole = end
			}
			var row []string
			for _, c := range cells {
				row = append(row, strings.ReplaceAll(c.String(), "\r\n", "\n"))
			}
			start = end
			if len(row) != 1 || row[0] != "" || cells[0].quoted {
				got = append(got, row)
			}
		}
		if d.whole(data) != whole {
			t.Fatalf("whole rows end at %d, not at %d", whole, d.whole(data))
		}
		oracle := stdcsv.NewReader(strings.NewReader(text))
		oracle.FieldsPerRecord = -1
		want, err := oracle.ReadAll()
		if err == nil && !strings.Contains(text, "\r\r") && !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestEncoder(t *testing.T) {
	e := NewEncoder([]string{"a", "b.c", "d.0"}, ',')
	for _, tt := range []struct{ object, row, leftOut string }{
		{`{"d":[true],"b":{"c":"x,\"y\""},"a":-1.50}`, `-1.50,"x,""y""",true`, ""},
		{`{"a":{"k":[1,2]},"b.c":"","z":null}`, `"{""k"":[1,2]}","",`, ""},
		{`{"a":"=1+1","b":{"c":"\u002d5","e":{"f":1}},"z":1}`, `'=1+1,-5,`, "b.e.f"},
		{`{"b":5}`, `,,`, "b"},
		{`{"b":{"c":1},"b.c":2}`, `,2,`, "b.c"},
	} {
		object := []byte(tt.object)
		row, leftOut := e.Append(nil, object)
		if string(row) != tt.row+"\n" || leftOut != tt.leftOut {
			t.Errorf("%s: got %q and %q", tt.object, row, leftOut)
		}
		if allocations := testing.AllocsPerRun(100, func() { e.Append(row[:0], object) }); allocations > 0 && poolKeeps(e) {
			t.Errorf("%s: %v allocations", tt.object, allocations)
		}
	}
}

// poolKeeps is false under the race detector, which drops pooled items at random.
func poolKeeps(e *Encoder) bool {
	first := e.rows.Get()
	for range 100 {
		e.rows.Put(first)
		if e.rows.Get() != first {
			return false
		}
	}
	return true
}

func TestHeaderIsQuotedAndGuarded(t *testing.T) {
	header := NewEncoder([]string{"a;b", "=x", "'y"}, ';').AppendHeader(nil)
	if want := "\"a;b\";'=x;'y\n"; string(header) != want {
		t.Errorf("got %q, want %q", header, want)
	}
}
