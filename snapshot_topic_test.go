package garnish_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

// start runs a pipeline until the function that it returns is called. Its text starts inside kafka.
func (k topics) start(text string) (stop func()) {
	k.t.Helper()
	pipeline, err := garnish.Parse(fmt.Appendf(nil, "kafka:\n  brokers: %q\n%s", k.Brokers[0], text), filepath.Join(k.dir, "p.yaml"))
	k.Must(err)
	ctx, cancel := context.WithCancel(k.t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := pipeline.Run(ctx, garnish.Options{Logger: slog.New(slog.DiscardHandler)})
		ended <- err
	}()
	return func() {
		k.t.Helper()
		cancel()
		k.Must(<-ended)
	}
}

// latest returns the last value of each key of a topic, without those that have been deleted.
func (k topics) latest(topic string) map[string]string {
	values := map[string]string{}
	for _, r := range k.Committed(topic, 0) {
		values[string(r.Key)] = string(r.Value)
		if r.Value == nil {
			delete(values, string(r.Key))
		}
	}
	return values
}

func TestFiveTopicsThatArePublishedWhole(t *testing.T) {
	const tables, keys, partitions = 5, 8, 3
	onBothRunners(t, func(t *testing.T, moreOutputs string) {
		k := newTopics(t, "in", "out")
		var sources, joins strings.Builder
		for i := range tables {
			k.Create(fmt.Sprint("t", i), partitions)
			fmt.Fprintf(&sources, "  t%d: {topic: t%[1]d, key: id, snapshot: {by: _headers.run, ends_when: end == true, settle: 1h}}\n", i)
			fmt.Fprintf(&joins, "  - join: {table: t%d, key: id, fields: [run]}\n", i)
		}
		pipeline := "reasons: false\ninputs: {in: {topic: in}}\ntables:\n" + sources.String() + "steps:\n" + joins.String() +
			spareStep(moreOutputs) + "outputs:\n  out: {topic: out, key: id}\n" + moreOutputs
		vanishes := func(table, run, id int) bool { return (table+run+id)%3 == 0 }
		// publish sends a run's keys from first to before last, and ends it after the last of all.
		publish := func(run, first, last int) {
			for i := range tables {
				var records []*kgo.Record
				for id := first; id < last; id++ {
					if !vanishes(i, run, id) {
						records = append(records, keyed("", fmt.Sprintf(`{"id":%d,"run":%d}`, id, run), fmt.Sprint("run=", run)))
						records[len(records)-1].Partition = int32(id % partitions)
					}
				}
				if last == keys {
					records = append(records, keyed("", `{"end":true}`, fmt.Sprint("run=", run)))
				}
				k.Produce(fmt.Sprint("t", i), records...)
			}
		}
		publish(0, 0, keys/2)
		for run := 0; run < 6; run += 2 {
			publish(run, keys/2, keys)
			publish(run+1, 0, keys)
			publish(run+2, 0, keys/2)
			for id := range keys {
				k.Produce("in", keyed("", fmt.Sprintf(`{"id":%d}`, id)))
			}
			k.mustRun(pipeline)
			got := k.latest("out")
			for id := range keys {
				want := fmt.Appendf(nil, `{"id":%d`, id)
				for i := range tables {
					row := fmt.Sprintf(`{"run":%d}`, run+1)
					if vanishes(i, run+1, id) {
						row = "null"
					}
					want = fmt.Appendf(want, `,"t%d":%s`, i, row)
				}
				if got := got[fmt.Sprint(id)]; got != string(want)+"}" {
					t.Fatalf("after run %d: got %s, want %s}", run+1, got, want)
				}
			}
		}
	})
}

func TestSwapsAndExpiryCorrectKeptEvents(t *testing.T) {
	onBothRunners(t, func(t *testing.T, moreOutputs string) {
		k := newTopics(t, "in", "out", "prices", "drivers")
		k.Produce("prices", keyed("tea", `{"run":1,"eur":4}`), keyed("jam", `{"run":1,"eur":3,"last":true}`))
		k.Produce("in", keyed("1", `{"sku":"tea"}`), keyed("2", `{"sku":"jam"}`))
		stop := k.start(`inputs: {in: {topic: in, changelog: upsert, correct: true}}
tables:
  prices: {topic: prices, snapshot: {by: run, ends_when: last == true, settle: 300ms}}
  drivers: {topic: drivers, expire: 1s}
steps:
  - join: {table: prices, key: sku, fields: [eur]}
  - join: {table: drivers, key: sku}
` + spareStep(moreOutputs) + "outputs:\n  out: {topic: out}\n" + moreOutputs)
		defer stop()
		await := func(key, part string) {
			t.Helper()
			testkit.Eventually(t, "order "+key+" has "+part, func() bool { return strings.Contains(k.latest("out")[key], part) })
		}
		await("2", `"eur":3`)
		k.Produce("prices", keyed("tea", `{"run":2,"eur":5}`))
		k.Produce("drivers", keyed("tea", `{"name":"Ada"}`))
		await("1", `"eur":5`)
		await("2", `"prices":"deleted"`)
		await("1", `"drivers":"expired"`)
	})
}

func TestSnapshotAndExpireAreRefusedWhereTheyCannotWork(t *testing.T) {
	k := newTopics(t, "in")
	for table, want := range map[string]string{
		"{file: t.csv, key: id, snapshot: {by: run}}":          "applies only to a topic",
		"{topic: t, snapshot: {settle: 1m}}":                   "needs by",
		"{topic: t, start: latest, snapshot: {by: run}}":       "could fall in the middle",
		"{topic: t, changelog: debezium, expire: 1h}":          "does not apply to a changelog",
		"{topic: t, snapshot: {by: run, ends_when: 'end =='}}": "ends_when",
	} {
		k.refuses("inputs: {in: {topic: in}}\ntables: {t: "+table+"}\nsteps: [{join: {table: t, key: id}}]", want)
	}
}
