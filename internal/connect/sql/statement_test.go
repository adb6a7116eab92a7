package sql

import (
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

func TestParseStatement(t *testing.T) {
	for _, c := range []struct {
		dialect     dialect
		query, want string
	}{
		{postgresDialect, "a = :key::int or b=:id or c::id or :idle or x[1:id]", "a = $1::int or b=$2 or c::id or :idle or x[1:id]"},
		{postgresDialect, `':key''' ":key" E'\':key' '\' :key`, `':key''' ":key" E'\':key' '\' $1`},
		{postgresDialect, "$$:key;$$ $a$ $$ :key $a$ /* /* */ :key */ -- :key\n:key;; -- end", "$$:key;$$ $a$ $$ :key $a$ /* /* */ :key */ -- :key\n$1"},
		{mysqlDialect, "'\\':key' `:key` # :key\n1--:key /* /* */ :key", "'\\':key' `:key` # :key\n1--? /* /* */ ?"},
		{sqliteDialect, `[:key] '\' :key`, `[:key] '\' ?`},
		{sqliteDialect, "select 1; select 2", ""},
		{sqliteDialect, " ; -- nothing", ""},
	} {
		if got, err := parseStatement(c.query, c.dialect, []string{"id"}); got.text != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %s, %v", c.query, got.text, err)
		}
	}
}

func FuzzParseStatement(f *testing.F) {
	f.Add("select $a$:x$a$, E'\\'', /* /* */ */ `a` [b] -- c", uint8(0))
	f.Fuzz(func(t *testing.T, query string, d uint8) {
		got, err := parseStatement(query, dialect(d%3), nil)
		if err == nil && !strings.Contains(query, ":key") && !strings.Contains(query, ";") && got.text != query {
			t.Errorf("became %q", got.text)
		}
	})
}

func FuzzArrayElement(f *testing.F) {
	f.Add(`a "b", {c} \`)
	f.Fuzz(func(t *testing.T, text string) {
		appendArray(nil, []byte(text), appendTimestamp) // must not panic
		literal := `{"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `",NULL}`
		if got, want := appendArray(nil, []byte(literal), appendText), "["+string(event.AppendString(nil, text))+",null]"; string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
