//go:build services && unix

package e2e

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/testkit"
)

// warehouse is an empty database that pipelines write.
type warehouse struct {
	*site
	name, url string
	// run returns the first column of what a statement selects.
	run func(statement string) ([]string, error)
}

func (w *warehouse) exec(statement string) []string {
	values, err := w.run(statement)
	w.check(err)
	return values
}

func (w *warehouse) numbers(query string) []int {
	var numbers []int
	for _, value := range w.exec(query) {
		var number int
		_, err := fmt.Sscan(value, &number)
		w.check(err)
		numbers = append(numbers, number)
	}
	return numbers
}

func postgresWarehouse(s *site) *warehouse {
	schema := "output_" + strings.ToLower(rand.Text())
	w := &warehouse{site: s, name: "postgres", url: testkit.Service(s.t, "GARNISH_TEST_POSTGRES") + "?search_path=" + schema}
	ctx := context.Background() // the test's own has ended by the time of its cleanup
	conn, err := pgconn.Connect(ctx, w.url)
	s.check(err)
	w.run = func(statement string) (values []string, err error) {
		result := conn.ExecParams(ctx, statement, nil, nil, nil, nil).Read()
		for _, row := range result.Rows {
			values = append(values, string(row[0]))
		}
		return values, result.Err
	}
	w.exec("CREATE SCHEMA " + schema)
	s.t.Cleanup(func() {
		w.exec("DROP SCHEMA " + schema + " CASCADE")
		conn.Close(ctx)
	})
	return w
}

func mysqlWarehouse(s *site) *warehouse {
	server, err := url.Parse(testkit.Service(s.t, "GARNISH_TEST_MYSQL"))
	s.check(err)
	name := "output_" + strings.ToLower(rand.Text())
	server.Path = "/" + name
	w := standardWarehouse(s, "mysql", fmt.Sprintf("%s@tcp(%s)/", server.User, server.Host), server.String())
	w.exec("CREATE DATABASE " + name)
	w.exec("USE " + name)
	s.t.Cleanup(func() { w.exec("DROP DATABASE " + name) })
	return w
}

func standardWarehouse(s *site, driver, source, address string) *warehouse {
	db, err := sql.Open(driver, source)
	s.check(err)
	db.SetMaxOpenConns(1)
	s.t.Cleanup(func() { db.Close() })
	run := func(statement string) (values []string, err error) {
		rows, err := db.Query(statement)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			var value string
			if err := rows.Scan(&value); err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return values, rows.Err()
	}
	return &warehouse{site: s, name: driver, url: address, run: run}
}

// sqlTargets has, in each database, a table that refuses some inserts and one that is created for upserts.
func sqlTargets(s *site, onKafka bool) (targets []target) {
	warehouses := []*warehouse{postgresWarehouse(s), mysqlWarehouse(s)}
	if !onKafka { // a process that is frozen keeps its lock on a file
		warehouses = append(warehouses, standardWarehouse(s, "sqlite", s.path("out.db")+"?_pragma=busy_timeout(60000)", "sqlite:out.db"))
	}
	for _, w := range warehouses {
		w.exec("CREATE TABLE entries (n integer, account integer, part text, note text CHECK (note <> 'bad'), closes boolean)")
		targets = append(targets, target{
			name:     w.name + "_entries",
			settings: fmt.Sprintf("sql: {url: %q, table: entries}", w.url),
			rows:     func() []int { return w.numbers("SELECT n FROM entries") },
			refuses:  true,
		}, target{
			name:     w.name + "_accounts",
			settings: fmt.Sprintf("sql: {url: %q, table: accounts}, key: account, delete_when: closes", w.url),
			rows:     func() []int { return w.numbers("SELECT n FROM accounts") },
			keyed:    true,
		})
	}
	return targets
}

func TestASQLOutputOutlastsAnOutage(t *testing.T) {
	for name, open := range map[string]func(*site) *warehouse{"postgres": postgresWarehouse, "mysql": mysqlWarehouse} {
		t.Run(name, func(t *testing.T) {
			w := open(newSite(t))
			server, err := url.Parse(w.url)
			w.check(err)
			p := newProxy(w.site, server.Host)
			server.Host = p.listener.Addr().String()
			w.exec("CREATE TABLE visits (user_name text)")
			w.write("pipeline.yaml", fmt.Sprintf("inputs: {events: {file: events.jsonl, follow: true}}\noutputs: {db: {sql: {url: %q, table: visits}}}\n", server))
			visit := func() { w.append("events.jsonl", `{"user_name":"ada"}`+"\n") }
			arrived := func(count int) func() bool {
				return func() bool { return w.numbers("SELECT count(*) FROM visits")[0] == count }
			}
			visit()
			w.start().Await("the first row", arrived(1))
			restore := p.cutOff()
			visit()
			w.AwaitLog("waiting for output db")
			restore()
			w.Await("the second row", arrived(2))
			w.Kill()
			password, _ := server.User.Password()
			w.keepsSecret(password)
		})
	}
}
