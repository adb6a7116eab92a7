package near_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/near"
)

// search has a table of so many fillers, and then a row for each key.
func search(t *testing.T, fillers int, effort int64, keys ...string) *near.Search {
	rows, err := table.Open(table.Config{Name: "t", Key: []string{"id"}, Indexes: []table.Index{{}}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { rows.Close() })
	var all []table.Row
	for i := range fillers + len(keys) {
		key := fmt.Sprintf("f%04d", i)
		if i >= fillers {
			key = keys[i-fillers]
		}
		all = append(all, table.Row{Key: []byte(key), JSON: fmt.Appendf(nil, `{"id":%s,"email":"%d@x"}`, event.AppendString(nil, key), i)})
	}
	writer := rows.Update()
	if err := writer.Put(all); err != nil {
		t.Fatal(err)
	}
	if _, err := writer.Commit(nil); err != nil {
		t.Fatal(err)
	}
	return &near.Search{Table: near.Table{View: rows.View(), Rows: rows.Rows(), Count: int64(len(all)), Effort: effort}, Parts: 1}
}

func TestNearKeysAreFoundAlsoBeyondTheRowsThatAreRead(t *testing.T) {
	for _, c := range []struct{ missed, row, differs string }{
		{"ada", "ADA", "differs in case"},
		{" Ada", "ada", "differs in spaces and case"},
		{"ab", "ab   ", "differs in spaces"},
		{"Zoe\u0308", "Zo\u00eb", "differs in Unicode form"},
		{"AB 12", "AB12", "differs in inner spaces"},
		{"\u200bx", "x", "unseen characters"},
		{"42", "00042", "differs in leading zeros"},
		{"007", "7", "differs in leading zeros"},
		{"42.0", "42", "differs in type"},
		{"42", "42.0", "differs in type"},
		{"same", "same", "has arrived since"},
	} {
		for _, effort := range []int64{1000, 10} {
			found := search(t, 100, effort, c.row).Keys([]byte(c.missed))
			if len(found) != 1 || found[0].Key != c.row || !strings.Contains(found[0].Differs, c.differs) {
				t.Errorf("with an effort of %d, %q is near %+v", effort, c.missed, found)
			}
		}
	}
	if found := search(t, 100, 1000, "420", "4.2", "a").Keys([]byte("42")); found != nil {
		t.Errorf("42 is near %+v", found)
	}
}

func TestHintsStandForAllMissesAndReadBoundedRows(t *testing.T) {
	s := search(t, 5000, 50)
	rows, read := s.Rows, 0
	s.Rows = func(yield func(table.Row, error) bool) {
		rows(func(row table.Row, err error) bool { read++; return yield(row, err) })
	}
	var sample near.Sample
	const misses = 100_000
	for i := range misses {
		format := "F%04d"
		if i < misses/4 { // a sample of the first alone would find nothing
			format = "absent%d"
		}
		sample.Add(fmt.Appendf(nil, format, i%5000))
	}
	hints := s.Hints(&sample, report.Join{Misses: misses})
	if len(hints) != 1 || hints[0].Share < 0.7 || hints[0].Share > 0.8 || !strings.HasSuffix(hints[0].Text, "% of misses would match with normalize: [lower]") {
		t.Errorf("the hints are %+v", hints)
	}
	if read > 51 {
		t.Errorf("%d rows were read", read)
	}
}

func TestOneKeyInAnotherColumnIsAHintOnlyIfMostMiss(t *testing.T) {
	var sample near.Sample
	sample.Add([]byte("1@x"))
	if hints := search(t, 10, 100).Hints(&sample, report.Join{Misses: 1}); len(hints) != 1 || hints[0].Text != "100% of misses would match with column: email" {
		t.Errorf("with no hits, the hints are %+v", hints)
	}
	if hints := search(t, 10, 100).Hints(&sample, report.Join{Hits: 9, Misses: 1}); len(hints) != 0 {
		t.Errorf("the hints are %+v", hints)
	}
}
