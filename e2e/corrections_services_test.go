//go:build services && unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/pgtest"
)

func TestAJoinOfTwoTablesStaysCurrentThroughASavepointAndAKill(t *testing.T) {
	const customers, regions = 60, 6
	s := newKafkaSite(t)
	cache := withRedis(s.site)
	s.create(2, "customers", "regions", "out")
	deploy := func(name string, tasks int) {
		s.write("pipeline.yaml", fmt.Sprintf(`name: %s.%s
kafka: {brokers: %q, tasks: %d}
inputs: {customers: {topic: %[1]s.customers, changelog: upsert, correct: true}}
tables: {regions: {topic: %[1]s.regions, sharded: true}}
steps:
  - join: {table: regions, key: region, into: ., fields: [name], on_miss: drop}
  - copy: cache
outputs:
  out: {topic: %[1]s.out}
  cache: {redis: {url: %[5]q, key: "%[6]s:{id}"}}
`, s.group, name, strings.Join(s.Brokers, ","), tasks, cache.url, cache.prefix))
	}

	regionOf, nameOf := map[int]int{}, map[int]string{}
	change := func(round int) {
		var rows, events []*kgo.Record
		for region := range regions {
			nameOf[region] = fmt.Sprint("name ", region, round/(1+region%2))
			value := fmt.Sprintf(`{"name":%q}`, nameOf[region])
			if region == round {
				nameOf[region], value = "", ""
			}
			rows = append(rows, testkit.Record(int32(region%2), fmt.Sprint(region), value))
		}
		for id := 0; id < customers; id += 1 + 3*round {
			regionOf[id] = (id + round) % regions
			value := fmt.Sprintf(`{"id":%d,"region":%d}`, id, regionOf[id])
			if round > 0 && id%3 == 0 {
				delete(regionOf, id)
				value = ""
			}
			events = append(events, testkit.Record(int32(id%2), fmt.Sprint(id), value))
		}
		s.Produce(s.topic("regions"), rows...)
		s.Produce(s.topic("customers"), events...)
	}
	type customer struct {
		ID   json.Number
		Name string
	}
	isCurrent := func() bool {
		want, inTopic, inCache := map[string]string{}, map[string]string{}, map[string]string{}
		for id, region := range regionOf {
			if nameOf[region] != "" {
				want[fmt.Sprint(id)] = nameOf[region]
			}
		}
		var c customer
		for _, record := range s.Committed(s.topic("out"), 1) {
			delete(inTopic, string(record.Key))
			if record.Value != nil {
				s.check(json.Unmarshal(record.Value, &c))
				inTopic[string(record.Key)] = c.Name
			}
		}
		for _, value := range cache.values() {
			if json.Unmarshal(value, &c) == nil { // unless it has just been deleted
				inCache[c.ID.String()] = c.Name
			}
		}
		return maps.Equal(inTopic, want) && maps.Equal(inCache, want)
	}

	deploy("two", 2)
	change(0)
	s.start("--until-end").Exit(0, "held whole")
	s.garnish("savepoint", "pipeline.yaml", "two.savepoint").Exit(0)

	deploy("three", 3)
	change(1)
	s.start("--from", "two.savepoint").Await("the corrections after the savepoint", isCurrent)
	change(2)
	s.Await("the corrections of a running pipeline", isCurrent)
	s.Kill()

	change(3)
	s.start("--until-end").Exit(0)
	if !isCurrent() {
		t.Error("the run has ended before its corrections")
	}
}

func TestAJoinOfReplicatedTablesEqualsTheDatabasesOwn(t *testing.T) {
	s := newSite(t)
	db := pgtest.New(t, `create table regions (id int primary key, name text);
		create table customers (id int primary key, region int);
		create table located (id int primary key, region int, name text);
		insert into regions select n, 'r' || n from generate_series(0, 3) n;
		insert into customers select n, n % 5 from generate_series(0, 19) n`)
	s.write("pipeline.yaml", fmt.Sprintf(`inputs: {customers: {sql: {url: %q, table: customers}, follow: true, correct: {id: id}}}
tables: {regions: {sql: {url: %[1]q, table: regions}, follow: true}}
steps: [join: {table: regions, key: region, into: ., fields: [name], on_miss: drop}]
outputs: {located: {sql: {url: %[1]q, table: located}, key: id}}
`, db.URL))
	isCurrent := func() bool {
		want := db.Column("select c.id || name from customers c join regions r on r.id = region order by 1")
		return slices.Equal(db.Column("select id || name from located order by 1"), want)
	}
	s.start().Await("the first join", isCurrent)
	db.Exec(`update regions set name = 'renamed' where id = 1; delete from regions where id = 2; insert into regions values (4, 'new');
		delete from customers where id = 0; update customers set region = 2 where id = 1; update customers set id = 100 where id = 3`)
	s.Await("the corrections", isCurrent)
	s.Kill()
	db.Exec("update regions set id = 2 where id = 3; delete from customers where id = 6")
	s.start().Await("the corrections of what changed meanwhile", isCurrent)
	s.Stop()
}
