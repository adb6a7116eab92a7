package garnishtest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/connector"
	"example.com/garnish/garnishtest"
)

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAWaitSurvivesACrashInEveryTask(t *testing.T) {
	p := garnishtest.Parse(t, `
inputs: {orders: {}}
tables: {users: {key: id, sharded: true}}
steps:
  - join: {table: users, key: user, into: u, wait: 5m}
`, garnishtest.Options{Partitions: 3})
	for user := range 20 {
		p.Send("orders", fmt.Sprintf(`{"user":%d}`, user))
	}
	p.Crash()
	p.Advance(5*time.Minute - time.Second)
	p.Put("users", `{"id":7}`)
	expect(t, p.Output(""), `{"user":7,"u":{"id":7}}`)
	if p.Parked() != 19 {
		t.Fatalf("%d events are parked", p.Parked())
	}
	p.Advance(time.Second)
	type order struct{ User int }
	if missed := garnishtest.Read[order](p, ""); len(missed) != 19 || slices.Contains(missed, order{7}) {
		t.Fatalf("these missed: %v", missed)
	}
}

func TestOneDeadlineStartsTheNext(t *testing.T) {
	p := garnishtest.Parse(t, `
reasons: false
inputs: {in: {}}
tables: {a: {key: id}, b: {key: id}}
steps:
  - join: {table: a, key: k, wait: 5m}
  - join: {table: b, key: k, wait: 5m}
`, garnishtest.Options{})
	p.Send("in", `{"k":1}`)
	p.Advance(10 * time.Minute)
	expect(t, p.Output(""), `{"k":1,"a":null,"b":null}`)
	p.Send("in", `{"k":2}`)
	p.End()
	expect(t, p.Output(""), `{"k":2,"a":null,"b":null}`)
}

func TestASilentPartitionHoldsEventTimeBack(t *testing.T) {
	p := garnishtest.Parse(t, `
reasons: false
inputs: {in: {time: ts}}
tables: {a: {key: id, sharded: true}}
steps:
  - join: {table: a, key: k, wait: {for: 1h, clock: event}}
`, garnishtest.Options{Partitions: 2})
	at := func(key, clock string) garnishtest.Message {
		return garnishtest.Message{Value: fmt.Sprintf(`{"k":%s,"ts":"2024-01-01T%s:00Z"}`, key, clock)}
	}
	p.SendMessages("in", 0, at("1", "10:00"), at("null", "12:00"))
	if p.Parked() != 1 {
		t.Fatal("the event has left although partition 1 has said nothing")
	}
	p.SendMessages("in", 1, at("null", "11:00"))
	if p.Parked() != 0 {
		t.Fatal("the event is still parked")
	}
}

func TestNoSourceOrVariableIsNeeded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipeline.yaml")
	if err := os.WriteFile(path, []byte(`
kafka: {brokers: ["${NO_BROKERS}"], sasl: {mechanism: "${NO_MECHANISM}", user: u, password: "${file:absent}"}}
inputs: {orders: {topic: "${NO_TOPIC}"}}
tables:
  users: {topic: users, versioned: true}
  prices: {sql: {url: "${NO_URL}", query: "select * from p where a = :a and b = :b"}, key: [a, b], on_demand: {}}
  places: {file: absent.mmdb}
steps:
  - join: {table: users, key: _key, as_of: true}
  - join: {table: prices, key: [a, b], fields: [n]}
  - join: {table: places, key: ip, fields: [city]}
outputs: {out: {topic: out}}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	p := garnishtest.Load(t, path, garnishtest.Options{})
	p.PutMessages("users", garnishtest.Message{Key: "u", Value: `{"v":1}`}, garnishtest.Message{Key: "u", Value: `{"v":2}`, Time: p.Now().Add(time.Hour)})
	p.Put("prices", `{"a":1,"b":"x","n":5}`)
	p.Put("places", `{"network":"192.0.2.0/24","city":"Oslo"}`)
	order := garnishtest.Message{Key: "u", Value: `{"a":1,"b":"x","ip":"192.0.2.1"}`}
	p.SendMessages("orders", 0, order)
	p.Advance(time.Hour)
	p.Delete("prices", "1", "x")
	p.SendMessages("orders", 0, order)
	expect(t, p.Output("out"),
		`{"a":1,"b":"x","ip":"192.0.2.1","users":{"v":1},"prices":{"n":5},"places":{"city":"Oslo"}}`,
		`{"a":1,"b":"x","ip":"192.0.2.1","users":{"v":2},"prices":null,"_miss":{"prices":"deleted"},"places":{"city":"Oslo"}}`)
}

func TestABadEventStopsTheRun(t *testing.T) {
	p := garnishtest.Parse(t, "inputs: {in: {}}", garnishtest.Options{})
	if err := p.TrySend("in", `{"n":1}`, `oops`, `{"n":2}`); err == nil || !strings.HasPrefix(err.Error(), "in:2: ") {
		t.Fatalf("got the error %v", err)
	}
	expect(t, p.Output(""), `{"n":1}`)
}

func TestEachTaskLoadsTheHistoryOfItsOwnKeysOnce(t *testing.T) {
	p := garnishtest.Parse(t, `
inputs: {in: {time: ts}}
steps:
  - features: {key: k, history: {}, compute: {n: {fn: count, over: 1h}}}
`, garnishtest.Options{Partitions: 2})
	event := func(key int) string { return fmt.Sprintf(`{"k":%d,"ts":%d}`, key, p.Now().Unix()) }
	for key := range 20 {
		p.History("features", fmt.Sprintf(`{"k":%d,"ts":%d}`, key, p.Now().Unix()-1))
	}
	type counted struct{ Features struct{ N int } }
	for want := 2; want <= 3; want++ {
		for key := range 20 {
			p.Send("in", event(key))
			if got := garnishtest.Read[counted](p, ""); len(got) != 1 || got[0].Features.N != want {
				t.Fatalf("key %d has %v, and should have %d", key, got, want)
			}
		}
		p.Crash()
	}
	if p.State("features", "7") == "" || p.State("features", "20") != "" {
		t.Fatalf("key 7 has the state %q, and key 20 %q", p.State("features", "7"), p.State("features", "20"))
	}
}

func TestAPipelineBuiltInGo(t *testing.T) {
	p := garnishtest.New(t, garnish.Spec{
		Inputs: []garnish.Input{{Name: "orders", Source: garnish.Source{File: "orders.jsonl", Time: "ts"}}},
		Tables: []garnish.Table{{Name: "rates", Source: garnish.Source{File: "rates.csv", Time: "ts"}, Key: []string{"id"}}},
		Steps:  []garnish.Step{{Join: &garnish.Join{Table: "rates", Key: []string{"id"}, AsOf: garnish.Before, OnMiss: "drop"}}},
	}, garnishtest.Options{})
	p.Put("rates", `{"id":1,"ts":10}`, `{"id":1,"ts":20}`)
	p.Send("orders", `{"id":1,"ts":10}`, `{"id":1,"ts":20}`)
	if got, want := p.Output(""), `{"id":1,"ts":20,"rates":{"id":1,"ts":10}}`; len(got) != 1 || got[0] != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestAProgramsFunctionsAreCalledAndItsConnectorsStoodIn(t *testing.T) {
	double := connector.Func1(func(n int) (int, error) { return 2 * n, nil })
	p := garnishtest.Parse(t, `
inputs: {orders: {use: queue}}
tables: {users: {use: directory, key: id, on_demand: true}}
steps:
  - join: {table: users, key: user, fields: [points]}
  - set: {points: double(users.points)}
outputs: {out: {use: ledger}}
`, garnishtest.Options{Connectors: connector.Registry{Functions: connector.Functions{"double": double}}})
	p.Put("users", `{"id":7,"points":21}`)
	p.Send("orders", `{"user":7}`)
	expect(t, p.Output("out"), `{"user":7,"users":{"points":21},"points":42}`)
}
