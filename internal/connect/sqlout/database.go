package sqlout

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"
)

const (
	// pingTimeout is for a statement that a healthy server answers at once.
	pingTimeout = 10 * time.Second
	// lockTimeout is how long a server lets us wait for a lock.
	lockTimeout = 20 * time.Second
	// stallTimeout is how long a server lets us be silent while we hold locks. It keeps
	// a process that has been frozen from holding up its successor.
	stallTimeout = 30 * time.Second
	// statementTimeout is for any statement that writes no rows of the table.
	statementTimeout = 30 * time.Second
	// writeTimeout is for the rows of one chunk, which triggers may make slow.
	writeTimeout = 2 * time.Minute
)

// database is a server, or a file.
type database struct {
	dialect     *dialect
	maxSessions int
	connect     func(context.Context) (session, error)
	// probe, unless it is nil, is tried before a session is opened only to try it.
	// It reports whether there is anything to connect to.
	probe func(context.Context) (exists bool, err error)
}

func openDatabase(settings Settings) (database, error) {
	scheme, rest, _ := strings.Cut(settings.URL, ":")
	scheme = strings.ToLower(scheme)
	address := scheme + ":" + rest
	switch scheme {
	case "postgres", "postgresql":
		return openPostgres(address)
	case "mysql", "mariadb":
		return openMySQL(address)
	case "sqlite":
		return openSQLite(address, settings.IsAlsoRead)
	}
	return database{}, errors.New("it must start with postgres://, mysql://, mariadb:// or sqlite: and a path")
}

// session is one connection. After an error that is no refusal it is closed, which undoes its transaction.
type session interface {
	// query runs any statement, within statementTimeout. NULL is returned as "".
	query(ctx context.Context, statement string, args ...string) ([][]string, error)
	// rehearse returns the error that a statement would give for lack of rights, and changes nothing.
	rehearse(ctx context.Context, statement string) error
	// describe returns errNoTable if there is none.
	describe(ctx context.Context, name tableName) (*table, error)
	// columnTypes returns the type of each field in a table that is created.
	columnTypes(fields []*field) []string

	begin(ctx context.Context, sender string) error
	// write has the effect of writing the rows in order, or none if it fails.
	write(ctx context.Context, r run) error
	// writeEach writes the rows one by one, and sets the fault of those that are refused.
	writeEach(ctx context.Context, r run) error
	// finish does what the writes have put off.
	finish(ctx context.Context, t *table) error

	close()
}

// dialect is how one kind of database spells things.
type dialect struct {
	quoteMark  string
	numbered   bool // placeholders are $1, $2 and so on
	hasSchemas bool
	foldsNames bool // the names of columns are the same in either case
	// isName reports whether a table or a column can have a name.
	isName func(string) bool

	longText     string // the type of text of any length
	tableOptions string
	keepEntry    string // makes an insert into the ledger do nothing if the entry is there
	forUpdate    string

	// isRefusal reports whether an error is the fault of a row.
	isRefusal  func(error) bool
	isDeadlock func(error) bool
	isReadOnly func(error) bool
}

func (d *dialect) quote(name string) string {
	return d.quoteMark + strings.ReplaceAll(name, d.quoteMark, d.quoteMark+d.quoteMark) + d.quoteMark
}

func (d *dialect) quoteTable(name tableName) string {
	if name.schema == "" {
		return d.quote(name.table)
	}
	return d.quote(name.schema) + "." + d.quote(name.table)
}

// placeholder stands for the argument with a number, from 1. Arguments must be used in order, and once.
func (d *dialect) placeholder(number int) string {
	if d.numbered {
		return "$" + strconv.Itoa(number)
	}
	return "?"
}

func exec(ctx context.Context, s session, statement string, args ...string) error {
	_, err := s.query(ctx, statement, args...)
	return err
}

// joinEach joins what spell makes of each item.
func joinEach[T any](items []T, separator string, spell func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = spell(item)
	}
	return strings.Join(parts, separator)
}
