package sqlout

import (
	"context"
	stdsql "database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"example.com/garnish/internal/connect/sql"
)

var sqliteDialect = &dialect{
	quoteMark:  `"`,
	foldsNames: true,
	isName:     func(name string) bool { return name != "" && !strings.Contains(name, "\x00") },
	longText:   "text",
	keepEntry:  " ON CONFLICT DO NOTHING",
	isRefusal:  isSQLiteRefusal,
	isDeadlock: func(error) bool { return false },
	isReadOnly: func(error) bool { return false },
}

var errDeferredKey = errors.New("FOREIGN KEY constraint failed")

func isSQLiteRefusal(err error) bool {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return errors.Is(err, errDeferredKey)
	}
	primary := refusal.Code() & 0xff
	// A constraint that calls a JSON function fails with no code of its own.
	return primary == sqlite3.SQLITE_CONSTRAINT || primary == sqlite3.SQLITE_MISMATCH || primary == sqlite3.SQLITE_TOOBIG ||
		strings.Contains(refusal.Error(), "malformed JSON")
}

type sqliteFile struct {
	path, uri  string
	isAlsoRead bool
}

func openSQLite(address string, isAlsoRead bool) (database, error) {
	path, uri, err := sql.SQLiteFile(address)
	f := sqliteFile{path, uri, isAlsoRead}
	return database{dialect: sqliteDialect, maxSessions: 1, connect: f.connect, probe: f.probe}, err
}

func (f sqliteFile) connect(ctx context.Context) (session, error) {
	uri := f.uri + "?_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)&_pragma=synchronous(full)&_pragma=cache_size(-16384)"
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
			return nil, err
		}
		uri += "&_pragma=journal_mode(wal)" // so that readers and the pipeline do not hold each other up
	}
	db, err := stdsql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	s, err := openStandard(ctx, db, sqliteDialect)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", f.path, err)
	}
	return sqliteSession{s}, nil
}

// probe creates no file.
func (f sqliteFile) probe(ctx context.Context) (exists bool, err error) {
	_, err = os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || !f.isAlsoRead {
		return true, err
	}
	s, err := f.connect(ctx)
	if err != nil {
		return true, err
	}
	defer s.close()
	mode, err := s.query(ctx, "PRAGMA journal_mode")
	if err == nil && mode[0][0] != "wal" {
		err = fmt.Errorf("an input reads %s, which cannot be written meanwhile; run PRAGMA journal_mode = WAL on it once, or write to another file", f.path)
	}
	return true, err
}

type sqliteSession struct{ *standardSession }

func (s sqliteSession) begin(ctx context.Context, _ string) error {
	return exec(ctx, s, "BEGIN IMMEDIATE")
}

func (s sqliteSession) rehearse(ctx context.Context, statement string) error {
	if err := s.begin(ctx, ""); err != nil {
		return err
	}
	return errors.Join(exec(ctx, s, statement), exec(ctx, s, "ROLLBACK"))
}

// columnTypes gives numbers no type, since any that SQLite has would turn a long one into a float.
func (sqliteSession) columnTypes(fields []*field) (types []string) {
	for _, f := range fields {
		types = append(types, sqliteTypes[f.kind])
	}
	return types
}

var sqliteTypes = map[kind]string{kindText: "TEXT", kindTime: "TEXT", kindMixed: "TEXT", kindBoolean: "BOOLEAN", kindNested: "JSON"}

// sqliteColumns also says whether a column is the row's ID, which has no index.
const sqliteColumns = `SELECT name, type, dflt_value, hidden,
		pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')
	FROM pragma_table_xinfo(?1)`

const sqliteUniques = `SELECT list.name, part.name FROM pragma_index_list(?) AS list, pragma_index_info(list.name) AS part
	WHERE list."unique" AND NOT list.partial`

func (s sqliteSession) describe(ctx context.Context, name tableName) (*table, error) {
	columns, err := s.query(ctx, sqliteColumns, name.table)
	if err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		return nil, errNoTable
	}
	t := &table{quoted: sqliteDialect.quoteTable(name)}
	for _, row := range columns {
		c := &column{name: row[0], valueType: sqliteType(row[1]), fallback: row[2], generated: row[3] != "0", counter: row[4] == "1"}
		c.declared = row[1]
		t.add(c, sqliteDialect)
		if c.counter {
			t.uniques = append(t.uniques, []string{c.name})
		}
	}
	uniques, err := s.query(ctx, sqliteUniques, name.table)
	t.addUniques(uniques)
	return t, err
}

// sqliteType follows the rules by which SQLite gives a column its affinity.
func sqliteType(declared string) valueType {
	declared = strings.ToUpper(declared)
	has := func(part string) bool { return strings.Contains(declared, part) }
	switch {
	case has("INT") && !has("POINT") && !has("INTERVAL"):
		return valueType{class: classExact, takesBooleans: true, coerces: true}
	case has("CHAR"), has("CLOB"), has("TEXT"):
		return valueType{class: classText}
	case has("BLOB"):
		return valueType{class: classBytes}
	case declared == "":
		return valueType{class: classDynamic, takesBooleans: true}
	case has("REAL"), has("FLOA"), has("DOUB"): //nolint:misspell // SQLite looks for just these letters
		return valueType{class: classFloat, bits: 64}
	case has("JSON"):
		return valueType{class: classJSON, coerces: true}
	case has("NUM"), has("DEC"):
		return valueType{class: classExact, places: anyPlaces, coerces: true}
	}
	return valueType{class: classDynamic, takesBooleans: true, coerces: true}
}
