// Package pgtest gives a test a database of its own on the tests' PostgreSQL server.
package pgtest

import (
	"context"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/testkit"
)

// Database is not safe for concurrent use.
type Database struct {
	Name string
	URL  string

	t    testing.TB
	conn *pgconn.PgConn
}

// New makes a database, and runs statements in it. It goes, with its slots, when the test ends.
func New(t testing.TB, statements string) *Database {
	t.Helper()
	server := Connect(t, testkit.Service(t, "GARNISH_TEST_POSTGRES"))
	name := strings.ReplaceAll(testkit.UniqueName("test"), "-", "_")
	server.Exec("CREATE DATABASE " + name)
	t.Cleanup(func() {
		testkit.Eventually(t, "the test's database to be dropped", func() bool {
			server.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '" + name + "'")
			return server.Try("DROP DATABASE "+name) == nil
		})
	})
	address, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	address.Path = "/" + name
	db := Connect(t, address.String())
	db.Name = name
	db.Exec(statements)
	return db
}

// Connect makes another connection to a database.
func Connect(t testing.TB, address string) *Database {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return &Database{URL: address, t: t, conn: conn}
}

// Try runs statements as one transaction. Unlike the test's context, it works in a cleanup.
func (d *Database) Try(statements string) error {
	return d.conn.Exec(context.Background(), statements).Close()
}

// Exec is Try, and ends the test if that fails.
func (d *Database) Exec(statements string) {
	d.t.Helper()
	if err := d.Try(statements); err != nil {
		d.t.Fatalf("%s: %v", statements, err)
	}
}

// Column returns the first column of a query's rows, as text.
func (d *Database) Column(query string) (values []string) {
	d.t.Helper()
	result := d.conn.ExecParams(context.Background(), query, nil, nil, nil, nil).Read()
	if result.Err != nil {
		d.t.Fatalf("%s: %v", query, result.Err)
	}
	for _, row := range result.Rows {
		values = append(values, string(row[0]))
	}
	return values
}

// Slots returns the names of the database's replication slots.
func (d *Database) Slots() []string {
	d.t.Helper()
	return d.Column("SELECT slot_name FROM pg_replication_slots WHERE database = current_database() ORDER BY 1")
}

// Publications returns the names of the database's publications.
func (d *Database) Publications() []string {
	d.t.Helper()
	return d.Column("SELECT pubname FROM pg_publication ORDER BY 1")
}

// CutStreams ends the database's replication connections.
func (d *Database) CutStreams() {
	d.t.Helper()
	d.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'walsender'")
}
