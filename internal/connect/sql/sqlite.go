package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// sqliteFile opens its file anew for each query, so that it follows a file
// that has been replaced.
type sqliteFile struct {
	path string
	db   *sql.DB
}

// SQLiteFile returns the path in a URL, and the driver's name for that file, which parameters may follow.
func SQLiteFile(address string) (path, uri string, err error) {
	path = strings.TrimPrefix(strings.TrimPrefix(address, "sqlite:"), "//")
	if path == "" {
		return "", "", errors.New("write the file's path after sqlite:, as in sqlite:shop.db")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", "", err
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}
	return path, file.String(), nil
}

func newSQLite(address string) (database, error) {
	path, uri, err := SQLiteFile(address)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", uri+"?mode=ro&_pragma=query_only(1)&_pragma=busy_timeout(250)")
	if err != nil {
		return nil, err
	}
	db.SetMaxIdleConns(0)
	return &sqliteFile{path, db}, nil
}

func (f *sqliteFile) query(ctx context.Context, text string, args []string) (cursor, error) {
	if _, err := os.Stat(f.path); err != nil {
		return nil, fmt.Errorf("cannot open the database: %w", err)
	}
	conn, err := f.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	c := &sqliteCursor{conn: conn}
	if err := c.start(ctx, text, args); err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (*sqliteFile) transient(err error) bool {
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	primary := refusal.Code() & 0xff
	return primary == sqlite3.SQLITE_BUSY || primary == sqlite3.SQLITE_LOCKED || primary == sqlite3.SQLITE_PROTOCOL ||
		refusal.Code() == sqlite3.SQLITE_READONLY_RECOVERY || refusal.Code() == sqlite3.SQLITE_READONLY_ROLLBACK
}

func (*sqliteFile) isBadArgument(error, []string) bool { return false }

func (f *sqliteFile) close() error { return f.db.Close() }

type sqliteCursor struct {
	rowsCursor
	conn *sql.Conn
	// again, if set, asks in another way should the result be empty.
	again func() (*sql.Rows, error)
}

func (c *sqliteCursor) start(ctx context.Context, text string, args []string) error {
	var columns []sqlite.ColumnInfo
	err := c.conn.Raw(func(conn any) (err error) {
		columns, err = conn.(interface {
			ColumnInfo(query string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo(text)
		return err
	})
	if err != nil || len(columns) == 0 {
		return err
	}
	hasTimes := false
	for _, column := range columns {
		value := &cell{text: appendText, bytes: appendBinary}
		switch strings.ToUpper(column.DeclType) {
		case "DATE", "DATETIME", "TIMESTAMP":
			value.text, hasTimes = appendTimestamp, true
		case "JSON", "JSONB":
			value.text = appendJSON
		case "BOOL", "BOOLEAN":
			value.boolean = true
		}
		c.addColumn(column.Name, value)
	}
	if hasTimes {
		text = withoutDeclaredTypes(text, len(columns))
	}
	// To a column with no declared type, 42 and '42' differ; as keys they do not.
	if numbers := asIntegers(args); !slices.Equal(numbers, asTexts(args)) {
		c.again = func() (*sql.Rows, error) { return c.conn.QueryContext(ctx, text, numbers...) }
	}
	c.rows, err = c.conn.QueryContext(ctx, text, asTexts(args)...) //nolint:rowserrcheck // next does
	return err
}

// withoutDeclaredTypes makes each column an expression. The driver would parse
// what is declared as a time, and so lose whether it had an offset.
func withoutDeclaredTypes(query string, columns int) string {
	names := make([]string, columns)
	for i := range names {
		names[i] = "c" + strconv.Itoa(i)
	}
	return fmt.Sprintf("WITH garnish_result(%s) AS (%s\n) SELECT +%s FROM garnish_result", strings.Join(names, ", "), query, strings.Join(names, ", +"))
}

func asIntegers(args []string) []any {
	values := asTexts(args)
	for i, arg := range args {
		if n, err := strconv.ParseInt(arg, 10, 64); err == nil && strconv.FormatInt(n, 10) == arg {
			values[i] = n
		}
	}
	return values
}

func (c *sqliteCursor) next() error {
	again := c.again
	c.again = nil
	if err := c.rowsCursor.next(); again == nil || !errors.Is(err, io.EOF) {
		return err
	}
	rows, err := again() //nolint:rowserrcheck // rowsCursor.next does
	if err != nil {
		return err
	}
	c.rows = rows
	return c.rowsCursor.next()
}

func (c *sqliteCursor) close() {
	if c.rows != nil {
		c.rowsCursor.close()
	}
	c.conn.Close()
}
