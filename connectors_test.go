package garnish_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/garnish"
	"example.com/garnish/connector"
	"example.com/garnish/internal/testkit"
)

func TestAPipelineUsesAProgramsOwnConnectors(t *testing.T) {
	p := newProgram(t)
	p.state = ""
	p.runToEnd(`
inputs:
  orders: {use: listed, with: {records: ['{"user":"ada","item":1}', '{"user":"bob","item":2}']}}
tables:
  items: {use: listed, key: id, set: {name: shout(name)}, with: {records: ['{"id":1,"name":"tea"}', '{"id":2,"name":"jam"}']}}
  users: {use: directory, key: id, on_demand: true}
steps:
  - join: {table: items, key: item, fields: [name]}
  - join: {table: users, key: user, fields: [city]}
  - set: {user: shout(user)}
reasons: false
outputs: {out: {use: vault}}`)
	sameEvents(t, p.vault.events(),
		`{"user":"ADA!","item":1,"items":{"name":"TEA!"},"users":{"city":"London"}}`,
		`{"user":"BOB!","item":2,"items":{"name":"JAM!"},"users":null}`)
}

func TestConnectorsBelongToTheirLoader(t *testing.T) {
	const text = "inputs: {in: {use: events}}\nsteps: [set: {a: shout(b)}]\noutputs: {out: {use: vault}}"
	newProgram(t).parse(text)
	_, err := garnish.Parse([]byte(text), "p.yaml")
	problems, _ := errors.AsType[garnish.Problems](err)
	equal(t, "the number of problems", len(problems), 3)
}

func TestAPipelineBuiltInGoUsesConnectors(t *testing.T) {
	p := newProgram(t)
	pipeline := must(p.loader.New(garnish.Spec{
		Inputs:  []garnish.Input{{Name: "in", Source: garnish.Source{Use: "listed", With: map[string]any{"records": []string{`{"n":1}`}}}}},
		Outputs: []garnish.Output{{Name: "out", Use: "vault"}},
	}))(t)
	must(pipeline.Run(t.Context(), p.options()))(t)
	sameEvents(t, p.vault.events(), `{"n":1}`)
}

func TestARestartResumesAtTheSourcesOwnPosition(t *testing.T) {
	const text = "inputs: {in: {use: events}}\noutputs: {out: {use: vault}}"
	p := newProgram(t)
	p.events.add(`{"n":1}`, `{"n":2}`)
	p.runToEnd(text)
	equal(t, "the acknowledged position", p.events.acknowledged, positionAfter(2))
	p.events.add(`{"n":3}`)
	p.runToEnd(text)
	equal(t, "the acknowledged position", p.events.acknowledged, positionAfter(3))
	sameEvents(t, p.vault.events(), `{"n":1}`, `{"n":2}`, `{"n":3}`)
	if want := []string{"", positionAfter(2)}; !slices.Equal(p.events.openedAfter, want) {
		t.Errorf("the source was opened after %q, and should have been after %q", p.events.openedAfter, want)
	}
}

func TestALiveTableIsFollowedAndKept(t *testing.T) {
	const text = `
inputs: {in: {use: events}}
tables: {users: {use: rows, key: id}}
steps: [join: {table: users, key: user, fields: [city], wait: 1h}]
outputs: {out: {use: vault}}`
	p := newProgram(t)
	p.rows.add(`{"id":"ada","city":"London"}`)
	p.events.add(`{"user":"ada"}`, `{"user":"bob"}`)
	stop := p.start(text)
	testkit.Eventually(t, "the event that has its row", func() bool { return len(p.vault.events()) == 1 })
	p.rows.add(`{"id":"bob","city":"Oslo"}`)
	testkit.Eventually(t, "the event that waited", func() bool { return len(p.vault.events()) == 2 })
	stop()

	p.rows.add(`{"id":"ada","city":"Paris"}`)
	p.events.add(`{"user":"ada"}`)
	p.runToEnd(text)
	sameEvents(t, p.vault.events(), `{"user":"ada","users":{"city":"London"}}`, `{"user":"bob","users":{"city":"Oslo"}}`, `{"user":"ada","users":{"city":"Paris"}}`)
	equal(t, "the table's acknowledged position", p.rows.acknowledged, "")
}

// The count shows an event that a step has seen twice, even if the sink has not.
const countingSteps = `
steps: [features: {key: user, compute: {seen: {fn: count}}}]
outputs: {out: {use: vault}}`

// throughFaults has a run fail at each point of the vault in turn, with new events for each.
func throughFaults(t *testing.T, p *program, text string, send func(n int, event string)) {
	const users, eventsPerRun = 4, 20
	var want []string
	for _, point := range []fault{"", inWrite, afterPrepare, beforeCommit, afterCommit, beforeCommit, ""} {
		for range eventsPerRun {
			n := len(want)
			send(n%users, fmt.Sprintf(`{"n":%d,"user":%d}`, n, n%users))
			want = append(want, fmt.Sprintf(`{"n":%d,"user":%d,"features":{"seen":%d}}`, n, n%users, n/users+1))
		}
		p.vault.failAt = point
		err := p.tryToEnd(text)
		if point == "" && err != nil || point != "" && !errors.Is(err, errFault) {
			t.Fatalf("with a fault %q, the run ended with %v", point, err)
		}
	}
	sameEvents(t, slices.Sorted(slices.Values(p.vault.events())), slices.Sorted(slices.Values(want))...)
}

func TestASinkGetsEachEventOnceOnTheLocalRunner(t *testing.T) {
	p := newProgram(t)
	throughFaults(t, p, "inputs: {in: {use: events}}"+countingSteps, func(_ int, event string) { p.events.add(event) })
}

func TestASinkGetsEachEventOfATopicOnce(t *testing.T) {
	for _, runner := range []string{"local", "kafka"} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			_, kafka := startBrokers(t)
			kafka.Create("in", 2)
			text := fmt.Sprintf("kafka: {brokers: %q}\nrunner: %s\ninputs: {in: {topic: in}}%s", kafka.Brokers[0], runner, countingSteps)
			throughFaults(t, newProgram(t), text, func(user int, event string) {
				kafka.Produce("in", testkit.Record(int32(user%2), "", event))
			})
		})
	}
}

func TestTheKafkaRunnerUsesAProgramsOwnConnectors(t *testing.T) {
	_, kafka := startBrokers(t, "in", "out")
	kafka.Produce("in", testkit.Record(0, "", `{"user":"ada","item":1}`), testkit.Record(0, "", `not JSON`))
	p := newProgram(t)
	p.rows.add(`{"id":1,"name":"tea"}`)
	p.runToEnd(fmt.Sprintf(`
kafka: {brokers: %q}
runner: kafka
inputs: {in: {topic: in}}
tables:
  items: {use: rows, key: id, sharded: true}
  users: {use: directory, key: id, on_demand: true}
steps:
  - join: {table: items, key: item, fields: [name]}
  - join: {table: users, key: user, fields: [city]}
  - set: {user: shout(user)}
on_error: bad
outputs: {out: {topic: out}, bad: {use: vault}}`, kafka.Brokers[0]))
	equal(t, "the event", string(kafka.Committed("out", 1)[0].Value), `{"user":"ADA!","item":1,"items":{"name":"tea"},"users":{"city":"London"}}`)
	if bad := p.vault.events(); len(bad) != 1 || !strings.Contains(bad[0], "not JSON") {
		t.Errorf("the bad events are %q", bad)
	}
}

func TestTheKafkaRunnerRefusesAnInputThatIsNoTopic(t *testing.T) {
	const text = "kafka: {brokers: 127.0.0.1:1}\nrunner: kafka\ninputs: {in: {use: events}}\noutputs: {out: {use: vault}}"
	_, err := newProgram(t).loader.Parse([]byte(text), "p.yaml")
	if err == nil || !strings.Contains(err.Error(), `input "in"`) {
		t.Errorf("the error is %v", err)
	}
}

func TestChannelsFeedARunAndTakeItsResults(t *testing.T) {
	type event struct{ N, Twice int }
	const count = 1000
	events := make(chan event, count)
	results := make(chan event, count)
	for n := range count {
		events <- event{N: n}
	}
	close(events)
	loader := garnish.Loader{Connectors: connector.Registry{
		Sources: connector.Sources{"events": connector.Fixed(connector.FromChannel(events))},
		Sinks:   connector.Sinks{"results": connector.Fixed(connector.ToChannel(results))},
	}}
	dir := t.TempDir()
	const text = "inputs: {in: {use: events}}\nsteps: [set: {Twice: N * 2}]\noutputs: {out: {use: results}}"
	pipeline := must(loader.Parse([]byte(text), filepath.Join(dir, "p.yaml")))(t)
	must(pipeline.Run(t.Context(), garnish.Options{Logger: slog.New(slog.DiscardHandler)}))(t)

	equal(t, "the number of results", len(results), count)
	for n := range len(results) {
		equal(t, "a result", <-results, event{n, 2 * n})
	}
	equal(t, "the number of state folders", len(must(os.ReadDir(dir))(t)), 0)
}
