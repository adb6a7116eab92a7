//go:build services

package sql

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/testkit"
)

func postgresWith(t *testing.T, statements string) string {
	t.Helper()
	address := testkit.Service(t, "GARNISH_TEST_POSTGRES")
	conn, err := pgconn.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer hangUp(conn)
	if err := conn.Exec(t.Context(), "drop schema if exists connect cascade; create schema connect; set search_path = connect;"+statements).Close(); err != nil {
		t.Fatal(err)
	}
	return address + "?search_path=connect&timezone=UTC"
}

func mysqlWith(t *testing.T, statements ...string) string {
	t.Helper()
	address := testkit.Service(t, "GARNISH_TEST_MYSQL")
	config, err := MySQLConfig(address + "?sql_mode=''")
	if err != nil {
		t.Fatal(err)
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		t.Fatal(err)
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	execute(t, db, append([]string{"drop table if exists connect_t"}, statements...)...)
	return address
}

func TestPostgresTypes(t *testing.T) {
	address := postgresWith(t, "create type mood as enum ('ok'); create domain cents as bigint")
	for value, want := range map[string]string{
		"12345678901234567890.1200":                             "12345678901234567890.1200",
		"array[0.1, 1e300, 'NaN', '-Infinity', null]::float8[]": `[0.1,1e+300,"NaN","-Infinity",null]`,
		"true":                                                 "true",
		`E'{ "a":\n 1.0 }'::json`:                              `{"a":1.0}`,
		`array['{"a": "b"}'::jsonb]`:                           `[{"a":"b"}]`,
		`array[['a b', 'NULL'], ['', '"\']]`:                   `[["a b","NULL"],["","\"\\"]]`,
		"'[0:1]={1,2}'::cents[]":                               "[1,2]",
		"array['ok'::mood]":                                    `["ok"]`,
		"'a'::char(3)":                                         `"a"`,
		`'\x00ff'::bytea`:                                      `"AP8="`,
		"'A0EEBC999C0B4EF8BB6D6BB9BD380A11'::uuid":             `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`,
		"date '2024-01-01'":                                    `"2024-01-01"`,
		"timestamp '2024-01-01 10:00:00.000001'":               `"2024-01-01T10:00:00.000001"`,
		"array[timestamptz '2024-01-01 10:00+02', 'infinity']": `["2024-01-01T08:00:00Z","infinity"]`,
	} {
		wantRows(t, address, "select "+value+" as v", `{"v":`+want+"}")
	}
	wantRows(t, strings.Replace(address, "UTC", "Europe/Paris", 1), "select timestamptz '2024-01-01 10:00Z' as v", `{"v":"2024-01-01T11:00:00+01:00"}`)
	wantRows(t, strings.Replace(address, "UTC", "Europe/Paris", 1), "select timestamptz '1900-01-01 00:00:00.5Z' as v", `{"v":"1900-01-01T00:00:00.5Z"}`)
}

func TestMySQLTypes(t *testing.T) {
	address := mysqlWith(t, `create table connect_t (id bigint unsigned, n decimal(30,4) zerofill, f float, b bit(9), raw varbinary(4), j json, s text,
		d date, z datetime, at datetime(6), ts timestamp, y year)`,
		`insert into connect_t values (18446744073709551615, 0.5, 0.1, 257, x'00ff', '{ "a": 1 }', '[1]',
		'2024-01-01', '0000-00-00', '2024-01-01 10:00:00.000001', '2024-01-01 10:00:00', 2024)`)
	const want = `{"id":18446744073709551615,"n":0.5000,"f":0.1,"b":257,"raw":"AP8=","j":{"a":1},"s":"[1]",` +
		`"d":"2024-01-01","z":null,"at":"2024-01-01T10:00:00.000001","ts":"2024-01-01T10:00:00Z","y":2024}`
	wantRows(t, address, "select * from connect_t", want)
	wantFetched(t, newSource(t, address, "select * from connect_t where id = :key"), want, "18446744073709551615")
}

func TestKeysOfAnotherTypeAreUnknown(t *testing.T) {
	address := postgresWith(t, "create table t as select 42 as id, 'x' as s, gen_random_uuid() as u, current_date as d")
	for _, column := range []string{"id", "u", "d"} {
		s := newSource(t, address, "select id from t where "+column+" = :key")
		for _, key := range []string{"abc", "42.5", "99999999999999999999", "4\x002", "", "42; drop table t"} {
			wantFetched(t, s, "", key)
		}
	}
	wantFetched(t, newSource(t, address, "select id from t where id = :key"), `{"id":42}`, "42")
	for _, address := range []string{address, address + "&log_parameter_max_length_on_error=64"} {
		s := newSource(t, address, "select s::int from t where id = :key")
		if _, err := s.Fetch(t.Context(), []string{"42"}); err == nil {
			t.Error("bad data in the table passed for an unknown key")
		}
		wantFetched(t, s, "", "\xff")
	}
	address = mysqlWith(t, "create table connect_t (s varchar(9) character set latin1)", "insert into connect_t values ('?')")
	wantFetched(t, newSource(t, address, "select s from connect_t where s = :key"), "", "😀")
}

func TestMistakesAreFinal(t *testing.T) {
	for _, address := range []string{postgresWith(t, "create table connect_t (a int)"), mysqlWith(t, "create table connect_t (a int)")} {
		wantFailure(t, strings.Replace(address, "@", "x@", 1), "select 1", false, "garnish")
		wantFailure(t, regexp.MustCompile(`(@[^/]*/)`).ReplaceAllString(address, "${1}nowhere"), "select 1", false, "nowhere")
		wantFailure(t, address, "selec 1", false, "syntax")
		wantFailure(t, address, "select a, a from connect_t", false, "alias")
		wantFailure(t, address, "drop table connect_t", false, "transaction")
		wantRows(t, address, "select a from connect_t")
	}
	wantFailure(t, mysqlWith(t)+"?ssl-mode=required", "select 1", false, "TLS")
}

func TestServerInAnotherRoleIsAnOutage(t *testing.T) {
	address := postgresWith(t, "")
	wantFailure(t, address+"&target_session_attrs=standby", "select 1", true, "standby")
	wantFailure(t, address+"&target_session_attrs=read-write&default_transaction_read_only=on", "select 1", true, "read only")
}

// cutAfter relays to a database, and hangs up once it has sent so many bytes.
func cutAfter(t *testing.T, address string, bytes int64) string {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				if server, err := net.Dial("tcp", u.Host); err == nil {
					defer server.Close()
					go func() { _, _ = io.Copy(server, client) }()
					_, _ = io.CopyN(client, server, bytes)
				}
			}()
		}
	}()
	return strings.Replace(address, u.Host, listener.Addr().String(), 1)
}

func TestCutResultIsAnOutage(t *testing.T) {
	for address, query := range map[string]string{
		postgresWith(t, ""): "select generate_series(1, 100000) as a",
		mysqlWith(t):        "select seq from seq_1_to_100000",
	} {
		for extra := range int64(16) { // a row is shorter, so one cut falls between rows
			wantFailure(t, cutAfter(t, address, 30_000+extra), query, true, "table t")
		}
	}
	wantFailure(t, postgresWith(t, ""), "select pg_terminate_backend(pg_backend_pid()), pg_sleep(5)", true, "terminating")
}

func TestStopEndsAQuery(t *testing.T) {
	for address, query := range map[string]string{postgresWith(t, ""): "select pg_sleep(20)", mysqlWith(t): "select sleep(20)"} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		if _, _, err := readAll(ctx, newSource(t, address, query), source.Position{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", query, err)
		}
		cancel()
	}
}

func TestServerEndsAQueryThatTimedOut(t *testing.T) {
	// The lock is the session's, so it is free again once the query has ended.
	address := mysqlWith(t)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	slow := newSource(t, address, "select get_lock(:key, 0), benchmark(5000000000, sha2(rand(), 256))")
	if _, err := slow.Fetch(ctx, []string{"connect"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	wantRows(t, address, "select get_lock('connect', 20) as free", `{"free":1}`)
}

func TestCloseAbandonsALongResult(t *testing.T) {
	for address, query := range map[string]string{
		postgresWith(t, ""): "select generate_series(1, 1000000000000) as a",
		mysqlWith(t):        "select seq from seq_1_to_1000000000000",
	} {
		r, err := newSource(t, address, query).Open(t.Context(), source.Position{})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(r.Read(t.Context(), &source.Chunk{}), r.Close()); err != nil {
			t.Error(err)
		}
	}
}

func TestAWholeLoadHasAllDigitsOfAFloat(t *testing.T) {
	address := mysqlWith(t, "create table connect_t (f float)", "insert into connect_t values (12345.678)")
	wantRows(t, address, "select * from connect_t", `{"f":12345.678}`)
}

func TestPgxsOwnParametersDoNotReachTheServer(t *testing.T) {
	address := postgresWith(t, "") + "&default_query_exec_mode=simple_protocol&statement_cache_capacity=0&pool_max_conns=4"
	wantRows(t, address, "select 1 as n", `{"n":1}`)
}

func TestTablesByName(t *testing.T) {
	wantOddTable(t, postgresWith(t, strings.Join(oddStatements(postgresDialect), ";")))
	wantOddTable(t, mysqlWith(t, oddStatements(mysqlDialect)...))
}
