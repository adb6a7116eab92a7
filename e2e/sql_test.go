package e2e

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	_ "modernc.org/sqlite"
)

// database is a table of users that a pipeline reads and a test changes.
type database struct {
	*site
	execute    func(statement string) error
	url, table string
	// cutOff makes the table unreadable to garnish until restore is called.
	cutOff func() (restore func())
}

func (d *database) exec(statement string) {
	d.t.Helper()
	d.check(d.execute(strings.ReplaceAll(statement, "TABLE_NAME", d.table)))
}

func (d *database) create() *database {
	d.exec("create table TABLE_NAME (id varchar(9), name varchar(9), since varchar(30))")
	d.exec("insert into TABLE_NAME values ('a', 'Ann', '2024-01-01T10:00:00Z')")
	return d
}

func (d *database) source(query string) string {
	return fmt.Sprintf("sql: {url: %q, query: %q}", d.url, strings.ReplaceAll(query, "TABLE_NAME", d.table))
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	testDatabase(t, func(s *site) *database {
		db, err := sql.Open("sqlite", s.path("users.db")+"?_pragma=busy_timeout(60000)")
		s.check(err)
		db.SetMaxOpenConns(1)
		s.t.Cleanup(func() { db.Close() })
		d := &database{site: s, url: "sqlite:users.db", table: "users"}
		d.execute = func(statement string) error {
			_, err := db.Exec(statement)
			return err
		}
		d.cutOff = func() func() {
			d.exec("begin exclusive")
			return func() { d.exec("commit") }
		}
		return d.create()
	})
}

func testDatabase(t *testing.T, open func(*site) *database) {
	for name, test := range map[string]func(*database){
		"F16 rows committed out of time order": rowsOutOfTimeOrder,
		"F21 outage while asked on demand":     outageOnDemand,
		"outage at the start":                  outageAtTheStart,
		"waiting brings a reload forward":      waitingHurriesReload,
		"wrong query":                          wrongQuery,
		"query as input":                       queryAsInput,
	} {
		t.Run(name, func(t *testing.T) { test(open(newSite(t))) })
	}
}

func rowsOutOfTimeOrder(d *database) {
	d.pipeline(followed+", time: ts", d.source("select * from TABLE_NAME")+", key: id, time: since, refresh: 50ms", "as_of: true")
	at := func(user, clock string) string {
		return fmt.Sprintf("{\"user\":%q,\"ts\":\"2024-01-01T%s:00Z\"}\n", user, clock)
	}
	d.append("events.jsonl", at("a", "09:30"))
	d.start("--listen", "0").expect("not_yet_valid")
	d.exec("insert into TABLE_NAME values ('b', 'Bob', '2024-01-01T11:00:00Z'), ('a', 'Amy', '2024-01-01T09:00:00Z')")
	d.AwaitLog("reloaded table users")
	d.awaitLoad() // one that changes nothing
	d.append("events.jsonl", at("a", "09:30")+at("a", "10:30")+at("b", "11:00"))
	d.expect("not_yet_valid", "Amy", "Ann", "Bob")
	d.Stop()
	if table := d.summary().Tables[0]; table.Versions != 3 || table.Reloads != 1 {
		d.t.Errorf("the table is %+v", table)
	}
}

func outageOnDemand(d *database) {
	d.exec("insert into TABLE_NAME values ('b', 'Bob', null)")
	d.pipeline(followed, d.source("select id, name from TABLE_NAME where id = :key")+", key: id, on_demand: {timeout: 1s}", "")
	d.start().answers("a", "Ann")
	restore := d.cutOff()
	d.send("b", "c")
	d.AwaitLog("waiting for table users")
	d.expect("Ann")
	restore()
	d.expect("Ann", "Bob", "unknown_key")
}

func outageAtTheStart(d *database) {
	d.pipeline(followed, d.source("select * from TABLE_NAME")+", key: id", "")
	restore := d.cutOff()
	d.send("a")
	d.start().AwaitLog("waiting for table users")
	restore()
	d.expect("Ann")
}

func waitingHurriesReload(d *database) {
	d.pipeline(followed, d.source("select * from TABLE_NAME")+", key: id, refresh: 1h", "wait: 1h")
	d.send("b", "a")
	d.start().expect("Ann")
	d.exec("insert into TABLE_NAME values ('b', 'Bob', null)")
	d.expect("Ann", "Bob")
}

func wrongQuery(d *database) {
	d.pipeline(followed, d.source("select id, no_such_column from TABLE_NAME")+", key: id", "")
	d.start().Exit(1, "no_such_column", "table users")
}

func queryAsInput(d *database) {
	d.pipeline(d.source("select id from TABLE_NAME order by id"), userFile, "")
	d.edit("key: user", "key: id")
	d.write("users.jsonl", row("a", "Amy"))
	d.start("--state", "state").Exit(0)
	d.exec("insert into TABLE_NAME values ('b', 'Bob', null)")
	d.start("--state", "state").Exit(0)
	d.expect("Amy", "unknown_key")
}
