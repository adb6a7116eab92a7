// Package sql reads the result of a query on PostgreSQL, MySQL, MariaDB or
// SQLite, either whole or one key at a time.
package sql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

const (
	connectTimeout  = 10 * time.Second
	idleConnections = 64
	maxFetchBytes   = 64 << 20
)

// database is what differs from one kind of server to another.
type database interface {
	// query runs a statement read-only. ctx governs the cursor's whole life.
	query(ctx context.Context, text string, args []string) (cursor, error)
	// transient reports whether an error may pass if the query is repeated.
	transient(err error) bool
	// isBadArgument reports whether an error says that an argument cannot be of the type
	// that the query compares it with.
	isBadArgument(err error, args []string) bool
	close() error
}

// cursor is a result on its way from the server.
type cursor interface {
	columns() []string
	// next moves to the next row. It returns io.EOF only if the server has said
	// that the result is complete.
	next() error
	// appendValue appends one column of the present row as JSON.
	appendValue(dst []byte, column int) []byte
	close()
}

// Source is a query. It is a source.Snapshot and a connector.Fetcher.
type Source struct {
	name      string
	database  database
	statement statement
	key       []string
}

// New checks the settings and connects to nothing. name is what users call the
// source, as in "table products". Fetch binds the parts of a key to the
// placeholders that keyColumns name.
func New(name string, cfg config.SQL, keyColumns []string) (*Source, error) {
	var (
		open    func(address string) (database, error)
		grammar dialect
	)
	scheme, rest, _ := strings.Cut(cfg.URL, ":")
	scheme = strings.ToLower(scheme)
	switch scheme {
	case "postgres", "postgresql":
		open, grammar = newPostgres, postgresDialect
	case "mysql", "mariadb":
		open, grammar = newMySQL, mysqlDialect
	case "sqlite":
		open, grammar = newSQLite, sqliteDialect
	default:
		return nil, fmt.Errorf("%s: sql.url must start with postgres://, mysql://, mariadb:// or sqlite: and a path", name)
	}
	parsed, err := statementOf(cfg, grammar, keyColumns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	db, err := open(scheme + ":" + rest)
	if err != nil {
		return nil, fmt.Errorf("%s: sql.url: %w", name, err)
	}
	return &Source{name: name, database: db, statement: parsed, key: keyColumns}, nil
}

func statementOf(cfg config.SQL, d dialect, keyColumns []string) (statement, error) {
	if cfg.Table != "" {
		return selectFrom(cfg.Table, d, keyColumns)
	}
	return parseStatement(cfg.Query, d, keyColumns)
}

// Close closes the connections that no reader is using.
func (s *Source) Close() error { return s.database.close() }

// Reopen runs the query. Nothing short of that tells whether its result has
// changed, so no two stamps are alike.
func (s *Source) Reopen(ctx context.Context, _ string) (source.Reader, string, error) {
	r, err := s.Open(ctx, source.Position{})
	return r, rand.Text(), err
}

// Fetch runs the query with the key bound to its placeholders. The database
// compares by its own rules, so a row's key may differ from the one asked for.
func (s *Source) Fetch(ctx context.Context, key []string) ([][]byte, error) {
	args, err := s.statement.arguments(key, s.key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return nil, nil
	}
	rows, err := s.fetch(ctx, args)
	if err != nil && !s.database.isBadArgument(err, args) {
		return nil, s.explain(ctx, err)
	}
	return rows, nil
}

func (s *Source) fetch(ctx context.Context, args []string) ([][]byte, error) {
	result, err := s.run(ctx, args)
	if err != nil {
		return nil, err
	}
	defer result.close()
	var rows [][]byte
	for size := 0; size <= maxFetchBytes; {
		if err := result.next(); err == io.EOF { //nolint:errorlint // a wrapped EOF is a cut connection
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		row := result.appendRow(nil)
		rows = append(rows, row)
		size += len(row)
	}
	return nil, fmt.Errorf("the rows for one key take more than %d MiB; narrow the query", maxFetchBytes>>20)
}

// explain names the source in an error, and marks it if it is an outage.
func (s *Source) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// A driver that has tried several ways to connect gives each a line.
	named := fmt.Errorf("%s: %s", s.name, strings.ReplaceAll(err.Error(), "\n\t", " "))
	if s.database.transient(err) {
		return &connector.OutageError{Err: named}
	}
	return named
}

// IsTransient reports whether an error of any of the drivers may pass if the work is repeated.
func IsTransient(err error) bool {
	return new(postgres).transient(err) || new(mysqlServer).transient(err) || new(sqliteFile).transient(err)
}

// networkFailed reports whether a server could not be reached, or went away.
func networkFailed(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // which is a TLS alert: the server has refused us
	}
	_, lookup := errors.AsType[*net.DNSError](err)
	return lookup || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

// dial connects so that a peer which vanishes is noticed within a minute.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 10 * time.Second, Count: 4}}
	return dialer.DialContext(ctx, network, address)
}

// errMalformedURL does not quote the URL, which may hold a password.
var errMalformedURL = errors.New("not of the form SCHEME://USER:PASSWORD@HOST:PORT/DATABASE; in a password, write / as %2F, ? as %3F, # as %23, @ as %40 and % as %25")

// checkURL refuses a URL in which part of a password would be taken for a host
// or a database, and so be shown in messages.
func checkURL(address string) error {
	_, rest, _ := strings.Cut(address, ":")
	rest, hasAuthority := strings.CutPrefix(rest, "//")
	beforeQuery, query, _ := strings.Cut(rest, "?")
	_, path, hasPath := strings.Cut(beforeQuery, "/")
	if !hasAuthority || strings.Contains(rest, "#") || strings.Contains(path, "@") || !hasPath && strings.Contains(query, "@") {
		return errMalformedURL
	}
	return nil
}
