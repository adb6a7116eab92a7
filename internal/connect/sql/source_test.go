package sql

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

func newSource(t *testing.T, url, query string, key ...string) *Source {
	t.Helper()
	s, err := New("table t", config.SQL{URL: url, Query: query}, key)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// readAll returns the rows after from, and the position after each.
func readAll(ctx context.Context, s *Source, from source.Position) (rows []string, after []source.Position, err error) {
	r, err := s.Open(ctx, from)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	for c := (source.Chunk{Size: 14}); ; {
		if err := r.Read(ctx, &c); errors.Is(err, io.EOF) {
			return rows, after, nil
		} else if err != nil {
			return rows, after, err
		}
		for i, record := range c.Records {
			rows, after = append(rows, string(record.JSON)), append(after, c.After(i))
		}
	}
}

func wantRows(t *testing.T, url, query string, want ...string) {
	t.Helper()
	if got, _, err := readAll(t.Context(), newSource(t, url, query), source.Position{}); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s:\n got %v, %v\nwant %v", query, got, err, want)
	}
}

func wantFailure(t *testing.T, url, query string, outage bool, words string) {
	t.Helper()
	_, _, err := readAll(t.Context(), newSource(t, url, query), source.Position{})
	if _, down := errors.AsType[*connector.OutageError](err); err == nil || down != outage ||
		!strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "secret") {
		t.Errorf("%s: got %v (outage %t), want %q (outage %t)", query, err, down, words, outage)
	}
}

func wantFetched(t *testing.T, s *Source, want string, key ...string) {
	t.Helper()
	if rows, err := s.Fetch(t.Context(), key); err != nil || string(bytes.Join(rows, nil)) != want {
		t.Errorf("key %q: got %s, %v; want %s", key, rows, err, want)
	}
}

func execute(t *testing.T, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
}

func newSQLiteFile(t *testing.T, statements ...string) (url string, db *sql.DB) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a #1%.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	execute(t, db, statements...)
	return "sqlite:" + path, db
}

func TestSQLiteTypes(t *testing.T) {
	url, _ := newSQLiteFile(t, `create table t (i integer, f real, s text, b blob, ok boolean, j json, d date, at datetime);
		insert into t values (9007199254740993, 0.1, '007', x'00ff', 1, '{ "a": [1] }', '2024-01-01', '2024-01-01 10:00:00.5'),
			(1, 9e999, 'a"b', null, 2, 'oops', null, '2024-01-01T10:00:00Z')`)
	wantRows(t, url, "select * from t order by i; -- all",
		`{"i":1,"f":"Infinity","s":"a\"b","b":null,"ok":2,"j":"oops","d":null,"at":"2024-01-01T10:00:00Z"}`,
		`{"i":9007199254740993,"f":0.1,"s":"007","b":"AP8=","ok":true,"j":{"a":[1]},"d":"2024-01-01","at":"2024-01-01T10:00:00.5"}`)
}

func TestEmptyResultTellsItsColumns(t *testing.T) {
	url, _ := newSQLiteFile(t, "create table t (a, b)")
	r, _, err := newSource(t, url, "select * from t").Reopen(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var c source.Chunk
	if err := r.Read(t.Context(), &c); err != nil || !slices.Equal(c.Columns, []string{"a", "b"}) {
		t.Errorf("got %v, %v", c.Columns, err)
	}
	if err := r.Read(t.Context(), &c); !errors.Is(err, io.EOF) {
		t.Errorf("then %v", err)
	}
}

func TestSQLiteFailures(t *testing.T) {
	url, db := newSQLiteFile(t, "create table t (a); insert into t values (1)")
	wantFailure(t, url, "select a, a from t", false, "alias")
	wantFailure(t, url, "select b from t", false, "no such column")
	wantFailure(t, url, "select a from t where a = :key", false, "on_demand")
	wantFailure(t, url, "delete from t returning a", false, "readonly")
	wantFailure(t, url, "drop table t", false, "SELECT")
	wantFailure(t, url+"x", "select 1", false, "cannot open")
	if _, err := os.Stat(strings.TrimPrefix(url, "sqlite:") + "x"); err == nil {
		t.Error("a missing file was created")
	}
	execute(t, db, "begin exclusive")
	wantFailure(t, url, "select a from t", true, "locked")
}

func TestResume(t *testing.T) {
	url, db := newSQLiteFile(t, "create table t (a); insert into t values (1), (2), (3), (4), (5)")
	s := newSource(t, url, "select a from t order by a")
	rows, after, err := readAll(t.Context(), s, source.Position{})
	if err != nil || len(rows) != 5 {
		t.Fatal(rows, err)
	}
	execute(t, db, "insert into t values (6)")
	rows = append(rows, `{"a":6}`)
	for i, from := range after {
		if rest, _, err := readAll(t.Context(), s, from); err != nil || !slices.Equal(rest, rows[i+1:]) {
			t.Errorf("after %d: got %v, %v", i+1, rest, err)
		}
	}
	for _, change := range []string{"insert into t values (0)", "delete from t"} {
		execute(t, db, change)
		for _, from := range after[1:] {
			if _, _, err := readAll(t.Context(), s, from); err == nil || !strings.Contains(err.Error(), "ORDER BY") {
				t.Errorf("%s, from %v: got %v", change, from, err)
			}
		}
	}
}

func TestSQLiteFetch(t *testing.T) {
	url, _ := newSQLiteFile(t, "create table t (a, b text); insert into t values (42, '007'), ('x', 'it''s')")
	s := newSource(t, url, "select b from t where a = :key", "a")
	wantFetched(t, s, `{"b":"007"}`, "42")
	for _, key := range []string{"042", "x' or '1'='1", "x\x00", ""} {
		wantFetched(t, s, "", key)
	}
	wantFetched(t, newSource(t, url, "select a from t where b = :b and a = :a", "a", "b"), `{"a":"x"}`, "x", "it's")
	if _, err := newSource(t, url, "select a from t where a = :a", "a", "b").Fetch(t.Context(), []string{"x", "y"}); err == nil {
		t.Error("half a key was enough")
	}
}

func TestServerThatHangsUpIsAnOutage(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	for range 2 { // the second time, it refuses
		for _, scheme := range []string{"postgres", "mysql"} {
			wantFailure(t, scheme+"://u:secret@"+listener.Addr().String()+"/d", "select 1", true, "table t: ")
		}
		listener.Close()
	}
}

func TestBadURLsShowNoPassword(t *testing.T) {
	for _, url := range []string{
		"secret", "oracle://u:secret@h", "sqlite:", "postgres://u:1/secret@h/d", "postgres://u:secret%zz@h/d", "postgres://u:secret@h:x/d",
		"postgres://u:secret@h/d?sslmode=x", "mysql://u:1?secret@h/d", "mysql://u:1#secret@h/d", "mysql://u:secret@tcp(h:1)/d",
		"mysql://u:secret@h/d?ssl-mode=x", "mysql://u:secret@h/d?tls=x", "mysql://u:secret@h/d?strict=1",
	} {
		if _, err := New("table t", config.SQL{URL: url, Query: "select 1"}, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestMySQLConfig(t *testing.T) {
	c, err := MySQLConfig("mariadb://a%40b:p%2F%3F@[::1]/shop?sslMode=VERIFY_IDENTITY&timeout=1.5s&parseTime=true&time_zone='%2B02:00'")
	if err != nil || c.User != "a@b" || c.Passwd != "p/?" || c.Addr != "[::1]:3306" || c.DBName != "shop" || c.ParseTime ||
		c.TLS.InsecureSkipVerify || c.AllowFallbackToPlaintext || c.Timeout.Seconds() != 1.5 || c.Params["time_zone"] != "'+02:00'" {
		t.Errorf("got %+v, %v", c, err)
	}
}
