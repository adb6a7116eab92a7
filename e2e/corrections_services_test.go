//go:build services && unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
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
