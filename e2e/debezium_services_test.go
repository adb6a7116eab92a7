//go:build services

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/testkit"
)

// capture is a schema in PostgreSQL whose tables Debezium copies to topics. The
// tables have the default replica identity, and their notes are stored out of line.
type capture struct {
	*site
	kafka    *testkit.Kafka
	database *pgconn.PgConn
	name     string // of the schema, the slot, the connector and the topics' prefix
	random   *rand.Rand
}

const (
	maxIDs  = 40
	maxSKUs = 6
	maxDays = 25
)

var workloads = flag.Uint64("workloads", 2, "how many seeded workloads Debezium is given")

func TestDebeziumTablesGivePostgreSQLsAnswers(t *testing.T) {
	for seed := range *workloads {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newCapture(t, seed).play() })
	}
}

func (c *capture) play() {
	c.change(30) // these reach the topics as a snapshot
	c.connect()
	c.change(150)
	c.agrees("first")

	c.change(100)
	c.agrees("first") // from the kept tables

	c.exec("truncate prices")
	c.change(150)
	c.agrees("first")
	c.agrees("afresh")
}

func newCapture(t *testing.T, seed uint64) *capture {
	c := &capture{site: newSite(t), kafka: testkit.RealKafka(t), random: rand.New(rand.NewPCG(seed, 0))}
	c.name = strings.ReplaceAll(testkit.UniqueName("shop"), "-", "_")
	var err error
	c.database, err = pgconn.Connect(t.Context(), testkit.Service(t, "GARNISH_TEST_POSTGRES"))
	c.check(err)
	t.Cleanup(func() {
		c.exec("drop publication if exists %s; drop schema %[1]s cascade", c.name)
		c.check(c.database.Close(context.Background()))
	})
	c.exec(`create schema %s; set search_path = %[1]s;
		create table prices (id int primary key, sku int not null, since timestamp not null, price numeric(8,2), note text, unique (sku, since));
		create table users (id int primary key, code int not null unique, level int not null, note text);
		alter table prices alter note set storage external;
		alter table users alter note set storage external`, c.name)
	// A truncate is in order with other changes only in a topic of one partition.
	for table, partitions := range map[string]int32{"prices": 1, "users": 3} {
		c.kafka.Create(c.topic(table), partitions)
		t.Cleanup(func() {
			_, err := c.kafka.Admin.DeleteTopic(context.Background(), c.topic(table))
			c.check(err)
		})
	}
	c.write("pipeline.yaml", fmt.Sprintf(`zone: Europe/Paris
kafka: {brokers: %q}
inputs:
  questions: {file: questions.jsonl, time: at}
tables:
  prices: {topic: %[2]s, changelog: debezium}
  history: {topic: %[2]s, changelog: debezium, key: sku, time: since}
  users: {topic: %[3]s, changelog: debezium, set: {size: len(note)}}
  members: {topic: %[3]s, changelog: debezium, key: code, where: level > 0 and note != null}
steps:
  - join: {table: prices, key: id, into: p}
  - join: {table: history, key: sku, as_of: true, into: h}
  - join: {table: users, key: id, into: u}
  - join: {table: members, key: id, into: m}
  - set:
      answer: "[id, sku, at, p?.price, p?.note[:8], h?.id, h?.price, h?.note[:8], u?.code, u?.size, u?.note[:8], m?.id, m?.note[:8]]"
`, c.kafka.Brokers[0], c.topic("prices"), c.topic("users")))
	return c
}

func (c *capture) topic(table string) string { return c.name + "." + c.name + "." + table }

func (c *capture) exec(format string, args ...any) []*pgconn.Result {
	c.t.Helper()
	results, err := c.database.Exec(context.Background(), fmt.Sprintf(format, args...)).ReadAll()
	c.check(err)
	return results
}

func (c *capture) connect() {
	server, err := url.Parse(testkit.Service(c.t, "GARNISH_TEST_POSTGRES"))
	c.check(err)
	password, _ := server.User.Password()
	settings, err := json.Marshal(map[string]string{
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput",
		"database.hostname": server.Hostname(), "database.port": server.Port(), "database.dbname": server.Path[1:],
		"database.user": server.User.Username(), "database.password": password,
		"topic.prefix": c.name, "schema.include.list": c.name, "slot.name": c.name, "slot.drop.on.stop": "true",
		"publication.name": c.name, "publication.autocreate.mode": "filtered", "skipped.operations": "none", "poll.interval.ms": "50",
	})
	c.check(err)
	c.request(http.MethodPut, "/config", settings)
	c.t.Cleanup(func() { c.request(http.MethodDelete, "", nil) })
	testkit.Eventually(c.t, "Debezium to stream changes", func() bool {
		return len(c.exec("select from pg_replication_slots where slot_name = '%s' and active and confirmed_flush_lsn is not null", c.name)[0].Rows) > 0
	})
	c.kafka.Committed(c.topic("users"), 1)
}

func (c *capture) request(method, path string, body []byte) {
	request, err := http.NewRequest(method, testkit.Service(c.t, "GARNISH_TEST_CONNECT")+"/connectors/"+c.name+path, bytes.NewReader(body))
	c.check(err)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	c.check(err)
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusBadRequest {
		text, _ := io.ReadAll(reply.Body)
		c.t.Fatalf("Kafka Connect answered %s: %s", reply.Status, text)
	}
}

// change makes so many random changes to each table. Those that would break a constraint do nothing.
func (c *capture) change(count int) {
	id := func() int { return c.random.IntN(maxIDs) }
	sku := func() int { return c.random.IntN(maxSKUs) }
	since := func() string { return fmt.Sprintf("'2024-01-%02d 10:00'", 1+c.random.IntN(maxDays)) }
	price := func() string { return fmt.Sprintf("%d.%02d", c.random.IntN(100), c.random.IntN(100)) }
	note := func() string {
		if c.random.IntN(8) == 0 {
			return "null"
		}
		return fmt.Sprintf("repeat('%08d', %d)", c.random.IntN(1e8), 400+c.random.IntN(50))
	}
	insertPrice := func() string {
		return fmt.Sprintf("insert into prices values (%d, %d, %s, %s, %s)", id(), sku(), since(), price(), note())
	}
	insertUser := func() string {
		return fmt.Sprintf("insert into users values (%d, %d, %d, %s)", id(), id(), c.random.IntN(3), note())
	}
	for range count {
		prices := []string{
			insertPrice(), insertPrice(), insertPrice(),
			fmt.Sprintf("update prices set price = %s where id = %d", price(), id()),
			fmt.Sprintf("update prices set since = %s where id = %d", since(), id()),
			fmt.Sprintf("update prices set sku = %d where id = %d", sku(), id()),
			fmt.Sprintf("update prices set id = %d where id = %d", id(), id()),
			fmt.Sprintf("update prices set note = %s where id = %d", note(), id()),
			fmt.Sprintf("delete from prices where id = %d", id()),
		}
		users := []string{
			insertUser(), insertUser(), insertUser(),
			fmt.Sprintf("update users set level = %d where id = %d", c.random.IntN(3), id()),
			fmt.Sprintf("update users set code = %d where id = %d", id(), id()),
			fmt.Sprintf("update users set id = %d where id = %d", id(), id()),
			fmt.Sprintf("update users set note = %s where id = %d", note(), id()),
			fmt.Sprintf("delete from users where id = %d", id()),
		}
		for _, choices := range [][]string{prices, users} {
			c.exec("do $$ begin %s; exception when unique_violation then null; end $$", choices[c.random.IntN(len(choices))])
		}
	}
}

// answers returns what PostgreSQL's own joins say of every question, in order.
func (c *capture) answers() (questions string, answers []string) {
	rows := c.exec(`with q as (
			select n %% %d as id, n %% %d as sku, timestamp '2024-01-01 09:30' + (n / %[2]d) * interval '12 hours' as at, n
			from generate_series(0, %[2]d * %d * 2) n)
		select json_build_object('id', q.id, 'sku', q.sku, 'at', q.at),
			json_build_array(q.id, q.sku, q.at, p.price, left(p.note, 8), h.id, h.price, left(h.note, 8),
				u.code, length(u.note), left(u.note, 8), m.id, left(m.note, 8))
		from q
			left join prices p on p.id = q.id
			left join lateral (select * from prices where sku = q.sku and since <= q.at order by since desc limit 1) h on true
			left join users u on u.id = q.id
			left join users m on m.code = q.id and m.level > 0 and m.note is not null
		order by n`, maxIDs, maxSKUs, maxDays)[0].Rows
	for _, row := range rows {
		questions += string(row[0]) + "\n"
		answers = append(answers, strings.ReplaceAll(string(row[1]), " ", ""))
	}
	return questions, answers
}

// agrees asks, with the named state folder, until Debezium has caught up.
func (c *capture) agrees(state string) {
	c.t.Helper()
	questions, want := c.answers()
	for deadline := time.Now().Add(testkit.Patience); ; time.Sleep(time.Second) {
		c.append("questions.jsonl", questions)
		got := c.enrich(state)
		got = got[max(len(got)-len(want), 0):]
		if slices.Equal(got, want) {
			return
		}
		if time.Now().Before(deadline) {
			continue
		}
		for i := range got {
			if got[i] != want[i] {
				c.t.Fatalf("Garnish answers\n%s\nand PostgreSQL\n%s", got[i], want[i])
			}
		}
		c.t.Fatalf("Garnish gives %d answers to %d questions", len(got), len(want))
	}
}

func (c *capture) enrich(state string) (answers []string) {
	var log bytes.Buffer
	command := c.command("--state", state)
	command.Stderr = &log
	output, err := command.Output()
	if err != nil {
		c.t.Fatalf("%v\n%s", err, &log)
	}
	for line := range bytes.Lines(output) {
		var event struct{ Answer json.RawMessage }
		c.check(json.Unmarshal(line, &event))
		answers = append(answers, string(event.Answer))
	}
	return answers
}
