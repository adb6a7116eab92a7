//go:build services

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/pgtest"
)

const replicationKills = 50

// person is a row of the table that churn changes. Each update adds 1 to Version.
type person struct {
	ID, Version int
	Email       string
	Size        int // of a column that is too large for the log, unless it changes
}

// churn writes to a table from another goroutine.
type churn struct {
	*pgtest.Database
	stop chan struct{}
	done chan error
}

const churnedRows = 200

func newChurn(t *testing.T, rows int) *churn {
	c := &churn{stop: make(chan struct{}), done: make(chan error, 1)}
	c.Database = pgtest.New(t, fmt.Sprintf(`create table people (id int primary key, version int, email text, bio text);
		alter table people alter bio set storage external;
		insert into people select n, 0, 'e' || n, repeat('x', case when n %% 9 = 0 and n < %d then 3000 else 1 end) from generate_series(0, %d) n`,
		churnedRows, rows-1))
	writer := pgtest.Connect(t, c.URL)
	random := rand.New(rand.NewPCG(*seed, 3))
	go func() {
		var err error
		for n := 0; err == nil; n++ {
			select {
			case <-c.stop:
				c.done <- nil
				return
			case <-time.After(10 * time.Millisecond):
				err = writer.Try(churnStatement(random, n))
			}
		}
		c.done <- err
	}()
	t.Cleanup(func() { c.finish(t) })
	return c
}

func churnStatement(random *rand.Rand, n int) string {
	id, other := random.IntN(churnedRows), random.IntN(churnedRows)
	switch random.IntN(8) {
	case 0:
		return fmt.Sprintf("delete from people where id = %d", id)
	case 1, 2:
		return fmt.Sprintf("insert into people values (%d, 0, 'new%d', repeat('x', %d)) on conflict do nothing", id, n, 1+n%2*3000)
	case 3:
		return fmt.Sprintf("update people set id = %d where id = %d and not exists (select from people where id = %[1]d)", other, id)
	case 4:
		return fmt.Sprintf("update people set version = version + 1, email = 'new%d' where id = %d", n, id)
	case 5:
		return "begin; delete from people where id < 20; rollback"
	}
	return fmt.Sprintf("update people set version = version + 1 where id between %d and %d", id, id+10)
}

// finish stops the writes, and returns the rows by ID.
func (c *churn) finish(t *testing.T) map[int]person {
	if c.done != nil {
		close(c.stop)
		if err := <-c.done; err != nil {
			t.Error(err)
		}
		c.done = nil
	}
	people := map[int]person{}
	for _, text := range c.Column("select json_build_object('id', id, 'version', version, 'email', email, 'size', length(bio)) from people") {
		var p person
		if err := json.Unmarshal([]byte(text), &p); err != nil {
			t.Fatal(err)
		}
		people[p.ID] = p
	}
	return people
}

// answer is an event that has been joined with people.
type answer struct{ Person *person }

// checkAnswers takes those to questions for every row, and for some that are gone.
func checkAnswers(s *site, answers []string, want map[int]person) {
	got := map[int]person{}
	for _, text := range answers {
		var a answer
		s.check(json.Unmarshal([]byte(text), &a))
		if a.Person != nil {
			got[a.Person.ID] = *a.Person
		}
	}
	comparePeople(s, "the table", got, want)
}

func comparePeople(s *site, what string, got, want map[int]person) {
	for id := range want {
		if got[id] != want[id] {
			s.t.Fatalf("%s has %+v, and the database %+v", what, got[id], want[id])
		}
	}
	if len(got) != len(want) {
		s.t.Fatalf("%s has %d rows, and the database %d", what, len(got), len(want))
	}
}

// replay fails at a change that is missing or repeated.
func replay(s *site, changes string) map[int]person {
	people := map[int]person{}
	for line := range strings.Lines(changes) {
		var c struct {
			person
			Op string
		}
		s.check(json.Unmarshal([]byte(line), &c))
		old, exists := people[c.ID]
		isNew := c.Op == "r" || c.Op == "c"
		if exists == isNew || c.Op == "u" && c.Version != old.Version+1 {
			s.t.Fatalf("%s follows %+v", line, old)
		}
		people[c.ID] = c.person
		if c.Op == "d" {
			delete(people, c.ID)
		}
	}
	return people
}

func TestKillsLeaveAFollowedInputAndTableExact(t *testing.T) {
	s := newSite(t)
	db := newChurn(t, 30_000)
	s.write("pipeline.yaml", fmt.Sprintf(`commit_interval: 5ms
inputs:
  changes: {sql: {url: %q, table: people}, follow: true, set: {op: _op, size: len(bio), bio: "null"}}
  asks: {file: asks.jsonl, follow: true}
tables:
  people: {sql: {url: %[1]q, table: people}, follow: true, key: email, set: {size: len(bio)}}
steps:
  - {route: changes, when: _input == "changes"}
  - join: {table: people, key: email, into: person, on_miss: keep}
outputs:
  changes: {file: changes.jsonl}
  answers: {file: answers.jsonl}
`, db.URL))
	random := rand.New(rand.NewPCG(*seed, 4))
	for range replicationKills {
		before := s.size("changes.jsonl")
		s.start()
		if random.IntN(5) > 0 {
			s.Await("a change", func() bool { return s.size("changes.jsonl") > before })
		}
		if random.IntN(5) == 0 {
			db.CutStreams()
		}
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(9))) * time.Millisecond) // only moves the moment of the kill
		s.Kill()
	}
	want := db.finish(t)
	s.append("asks.jsonl", lines(churnedRows, func(i int) string { return fmt.Sprintf("{\"email\":\"e%d\"}\n", i) }))
	s.append("asks.jsonl", strings.Join(db.Column(`select json_build_object('email', email) from people`), "\n")+"\n")
	s.start("--until-end").Exit(0)
	comparePeople(s, "the input", replay(s, s.read("changes.jsonl")), want)
	checkAnswers(s, slices.Collect(strings.Lines(s.read("answers.jsonl"))), want)
	if slots := db.Slots(); len(slots) != 2 {
		t.Errorf("the slots are %q", slots)
	}
}

func TestKillsLeaveAFollowedShardedTableExactOnKafka(t *testing.T) {
	s := newKafkaSite(t)
	s.create(3, "asks", "answers")
	db := newChurn(t, churnedRows)
	s.write("pipeline.yaml", fmt.Sprintf(`name: %s
kafka: {brokers: %q, session_timeout: 6s}
commit_interval: 20ms
inputs:
  asks: {topic: %[1]s.asks}
tables:
  people: {sql: {url: %[3]q, table: people}, follow: true, set: {size: len(bio), since: '"2001-01-01"'}, time: since, sharded: true}
steps:
  - join: {table: people, key: id, into: person, as_of: true, on_miss: keep}
outputs:
  answers: {topic: %[1]s.answers}
`, s.group, strings.Join(s.Brokers, ","), db.URL))
	start := func(state string) *site { return (&site{t: t, dir: s.dir}).start("--state", state) }
	random := rand.New(rand.NewPCG(*seed, 5))
	for range replicationKills {
		run := start("first")
		run.Await("a slot", func() bool { return db.Slots() != nil })
		time.Sleep(time.Duration(random.IntN(1<<random.IntN(9))) * time.Millisecond) // only moves the moment of the kill
		run.Kill()
		testkit.Eventually(t, "the slots to go", func() bool { return db.Slots() == nil })
	}
	first, second := start("first"), start("second")
	first.AwaitLog("is running")
	second.AwaitLog("is running")
	second.Await("each instance to have one slot", func() bool { return len(db.Slots()) == 2 })
	want := db.finish(t)
	asked := time.Now().Add(time.Millisecond) // a record's time is rounded down
	for id := range churnedRows {
		record := testkit.Record(int32(id%3), "", fmt.Sprintf(`{"id":%d}`, id))
		record.Timestamp = asked
		s.Produce(s.topic("asks"), record)
	}
	var answers []string
	for _, record := range s.Committed(s.topic("answers"), churnedRows) {
		answers = append(answers, string(record.Value))
	}
	checkAnswers(s.site, answers, want)
	first.Stop()
	second.Kill()
	testkit.Eventually(t, "the slots to go", func() bool { return db.Slots() == nil })
}

// newFollower returns a site, and a database that has the table users.
func newFollower(t *testing.T) (*site, *pgtest.Database) {
	return newSite(t), pgtest.New(t, "create table users (id text primary key, name text); insert into users values ('a', 'Ann'), ('b', 'Bo')")
}

func usersAt(address string) string {
	return fmt.Sprintf("sql: {url: %q, table: users}, follow: true", address)
}

func (s *site) awaitSlotBesideOtherWork(db *pgtest.Database) {
	db.Exec("create table other as select generate_series(1, 1000)")
	busy := db.Column("select pg_current_wal_lsn()")[0]
	s.Await("the slot to keep up", func() bool {
		return db.Column("select confirmed_flush_lsn >= '" + busy + "' from pg_replication_slots where database = current_database()")[0] == "t"
	})
}

func TestAFollowedInputKeepsUpWhileColumnsWaitForAFirstEvent(t *testing.T) {
	s, db := newFollower(t)
	db.Exec("truncate users")
	s.write("pipeline.yaml", "inputs: {users: {"+usersAt(db.URL)+"}}\noutputs: {out: {file: out.csv}}\n")
	s.start().AwaitLog("made replication slot")
	s.awaitSlotBesideOtherWork(db)
	db.Exec("insert into users values ('c', 'Cy')")
	s.Await("the row", func() bool { return s.read("out.csv") == "id,name\nc,Cy\n" })
}

func TestAFollowedTableOutlivesOutagesAndAlterations(t *testing.T) {
	s, db := newFollower(t)
	address, err := url.Parse(db.URL)
	s.check(err)
	proxy := newProxy(s, address.Host)
	address.Host = proxy.listener.Addr().String()
	s.pipeline(followed, usersAt(address.String()), "on_miss: keep")
	s.send("a")
	s.garnish("check", "--connect", "pipeline.yaml").Exit(0)
	if left := append(db.Slots(), db.Publications()...); left != nil {
		t.Fatalf("a trial has left %q", left)
	}
	s.start("--listen", "0").expect("Ann")

	restore := proxy.cutOff()
	db.Exec("update users set name = 'Anna' where id = 'a'")
	s.AwaitLog("keeps its last good rows")
	s.answers("a", "Ann")
	restore()
	s.comesToAnswer("a", "Anna")
	if strings.Contains(s.Log(), "afresh") {
		t.Errorf("an outage has cost a reload:\n%s", s.Log())
	}

	db.Exec("alter table users drop name; alter table users add name text default 'Nobody'")
	s.comesToAnswer("b", "Nobody")
	db.Exec("truncate users")
	s.comesToAnswer("b", "deleted")
	db.Exec("drop table users")
	s.AwaitLog("no longer exists; table users keeps its last good rows")
	db.Exec("create table users (id text primary key, name text); insert into users values ('b', 'Bob')")
	s.comesToAnswer("b", "Bob")

	s.awaitSlotBesideOtherWork(db)
	if slots := s.status().Slots; len(slots) != 1 || slots[0].Source != "users" || slots[0].RetainedBytes == 0 {
		t.Errorf("the status has the slots %+v", slots)
	}
	s.garnish("slots", "drop", "pipeline.yaml").Exit(1, "is in use")
	s.Stop()
	s.keepsSecret("garnish-test-secret")

	s.edit("users: {", "people: {")
	s.edit("join: {table: users", "join: {table: people")
	s.start("--until-end").Exit(0, "dropped replication slot")
	s.garnish("slots", "drop", "pipeline.yaml").Exit(0)
	if left := append(db.Slots(), db.Publications()...); left != nil {
		t.Errorf("there are still %q", left)
	}
}

func TestAFollowedTableKeepsItsHistoryWhenItsSlotIsLost(t *testing.T) {
	s, db := newFollower(t)
	s.pipeline(followed+", time: at", usersAt(db.URL)+", versioned: true", "as_of: true, on_miss: keep")
	clock := func() string { return db.Column("select to_json(clock_timestamp())")[0] }
	times := []string{`"2001-01-01T00:00:00Z"`}
	s.start("--until-end").Exit(0)
	db.Exec("update users set name = 'Anna' where id = 'a'")
	times = append(times, clock())
	db.Exec("update users set name = 'Annie' where id = 'a'")
	s.start("--until-end").Exit(0)
	times = append(times, clock())

	s.garnish("slots", "drop", "pipeline.yaml").Exit(0)
	db.Exec("delete from users where id = 'b'; insert into users values ('c', 'Cy')")
	s.start("--until-end").Exit(0, "afresh")
	for _, at := range append(times, clock()) {
		for _, user := range []string{"a", "b", "c"} {
			s.append("events.jsonl", fmt.Sprintf("{\"user\":%q,\"at\":%s}\n", user, at))
		}
	}
	s.start("--until-end").Exit(0)
	s.expect("Ann", "Bo", "not_yet_valid", "Anna", "Bo", "not_yet_valid", "Annie", "Bo", "not_yet_valid", "Annie", "deleted", "Cy")
	if versions := s.summary().Tables[0].Versions; versions > 6 {
		t.Errorf("the table has %d versions, so the reload has repeated some", versions)
	}
}

func TestAFollowedInputGoesOnFromASavepointAndStopsAtAGap(t *testing.T) {
	s, db := newFollower(t)
	s.write("pipeline.yaml", "inputs: {users: {"+usersAt(db.URL)+"}}\noutputs: {out: {file: out.jsonl}}\n")
	s.start("--until-end").Exit(0)
	s.garnish("savepoint", "pipeline.yaml", "saved").Exit(0)
	db.Exec("insert into users values ('c', 'Cy')")
	s.start("--until-end", "--state", "moved", "--from", "saved").Exit(0)
	s.expect("Ann", "Bo", "Cy")
	if events := s.summary().Events; events != 1 || len(db.Slots()) != 1 {
		t.Errorf("the run counts %d events, and the slots are %q", events, db.Slots())
	}

	s.start("--until-end").Exit(1, "has moved on", "--reset users")
	s.start("--until-end", "--reset", "users", "--reset", "out").Exit(0)
	s.expect("Ann", "Bo", "Cy")
}

func TestAFollowedTableGoesByAPrimaryKeyOfSeveralColumns(t *testing.T) {
	s := newSite(t)
	db := pgtest.New(t, "create table users (name text, id text, shop int, primary key (shop, id)); insert into users values ('Ann', 'a', 1), ('Al', 'a', 2)")
	s.pipeline("file: events.jsonl", usersAt(db.URL), "on_miss: keep")
	s.write("events.jsonl", `{"user":"a","shop":2}`+"\n")
	s.start().Exit(1, `is (shop, id), and a join's key has 1`)
	s.edit("key: user", "key: [shop, user]")
	s.edit("outputs:", `  - set: {name: 'name + lookup("users", [1, user]).name'}`+"\noutputs:")
	s.start().Exit(0)
	s.expect("AlAnn")
	if left := append(db.Slots(), db.Publications()...); left != nil {
		t.Errorf("a finite run has left %q", left)
	}
}

func TestReplicationExampleMatchesItsReadme(t *testing.T) {
	s := newSite(t)
	readme, err := os.ReadFile("../examples/replication/README.md")
	s.check(err)
	_, transcript, _ := strings.Cut(string(readme), "run.sh\n")
	want, _, _ := strings.Cut(transcript, "```")

	var got strings.Builder
	script, garnish := exec.Command("../examples/replication/run.sh"), s.command()
	script.Stdout = &got
	script.Env = garnish.Env
	script.Env = append(script.Env, "GARNISH="+garnish.Path, "PG="+pgtest.New(t, "").URL)
	s.launch(script).Exit(0)
	if got.String() != want {
		t.Errorf("the example printed\n%s", &got)
	}
}
