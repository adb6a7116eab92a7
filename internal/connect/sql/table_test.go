package sql

import (
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

func TestSplitTable(t *testing.T) {
	for name, want := range map[string][]string{
		"Orders": {"Orders"}, "shop.order items": {"shop", "order items"}, `"a.b"."c""d"`: {"a.b", `c"d`}, `5" disks`: {`5" disks`},
		"": nil, "a.": nil, ".a": nil, "a.b.c": nil, `"a`: nil, `"a"b`: nil, `""`: nil, "a\x00": nil,
	} {
		if got, err := SplitTable(name); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q gives %q, %v", name, got, err)
		}
	}
}

func FuzzSplitTable(f *testing.F) {
	f.Add(`a"."b""`)
	f.Add(`"a.b".c`)
	f.Fuzz(func(t *testing.T, name string) {
		parts, err := SplitTable(name)
		if err != nil {
			return
		}
		if again, err := SplitTable(QuotePostgres(parts...)); err != nil || !slices.Equal(again, parts) {
			t.Errorf("%q gives %q, and then %q, %v", name, parts, again, err)
		}
	})
}

const (
	oddTable  = "connect `\"; :key ?"
	oddColumn = "a `\" :key"
)

// wantOddTable takes a database whose oddTable has an oddColumn and a column n.
func wantOddTable(t *testing.T, url string) {
	t.Helper()
	open := func(key ...string) *Source {
		s, err := New("table t", config.SQL{URL: url, Table: oddTable}, key)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Close() })
		return s
	}
	const row = "{\"a `\\\" :key\":\"x'\",\"n\":2}"
	if rows, _, err := readAll(t.Context(), open(), source.Position{}); err != nil || len(rows) != 2 || rows[1] != row {
		t.Errorf("got %q, %v", rows, err)
	}
	wantFetched(t, open("n", oddColumn), row, "2", "x'")
	if _, err := open("absent").Fetch(t.Context(), []string{"absent"}); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("a key that is no column gives %v", err)
	}
}

func oddStatements(d dialect) []string {
	table := d.quote(oddTable)
	return []string{
		"drop table if exists " + table,
		"create table " + table + " (" + d.quote(oddColumn) + " varchar(9), n int)",
		"insert into " + table + " values ('x''', 1), ('x''', 2)",
	}
}

func TestSQLiteTableByName(t *testing.T) {
	url, _ := newSQLiteFile(t, oddStatements(sqliteDialect)...)
	wantOddTable(t, url)
}
