//go:build services

package load_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/testkit"
)

// rig is a table on a topic of the real broker.
type rig struct {
	*testkit.Kafka
	tb    testing.TB
	spec  config.Table
	owns  func([]byte) bool
	dir   string
	log   transcript
	feeds load.Set
	stop  func()
}

type transcript struct {
	sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(line []byte) (int, error) {
	t.Lock()
	defer t.Unlock()
	return t.text.Write(line)
}

func (t *transcript) has(part string) bool {
	t.Lock()
	defer t.Unlock()
	return strings.Contains(t.text.String(), part)
}

func newRig(tb testing.TB, partitions int32, settings ...string) *rig {
	r := &rig{Kafka: testkit.RealKafka(tb), tb: tb, dir: tb.TempDir(), stop: func() {}}
	r.spec = config.Table{Name: "t", Source: config.Source{Topic: r.Topic("rows", partitions, settings...)}}
	tb.Cleanup(func() { r.stop() })
	return r
}

// start loads the table, from what an earlier start has kept, and follows it.
func (r *rig) start() {
	r.tb.Helper()
	r.stop()
	log := slog.New(slog.NewTextHandler(&r.log, nil))
	cluster, err := kafka.Connect(&config.Kafka{Brokers: r.Brokers}, log)
	r.Must(err)
	f, err := load.NewLog(load.Config{
		Use:     &catalog.TableUse{Spec: &r.spec, Indexes: []table.Index{{}}},
		Source:  kafka.Topic{Cluster: cluster, Source: r.spec.Source},
		Cadence: load.Cadence{Every: time.Hour, Soonest: 5 * time.Millisecond, Pushed: true},
		Storage: table.Config{Dir: r.dir, Keep: true}, Owns: r.owns,
		Workers: 2, ChunkBytes: 128 << 10, Log: log, Warner: report.NewWarner(log),
	}, nil)
	r.Must(err)
	r.feeds = load.Set{f}
	ctx, cancel := context.WithTimeout(context.Background(), 2*testkit.Patience)
	var following sync.WaitGroup
	r.stop = sync.OnceFunc(func() {
		cancel()
		following.Wait()
		r.Must(r.feeds.Close())
		r.Must(cluster.Close())
	})
	r.Must(r.feeds.Load(ctx, wait.Forever, 1))
	following.Go(func() {
		if err := r.feeds.Follow(ctx, func() {}); err != nil {
			r.tb.Error(err)
		}
	})
}

func (r *rig) put(partition int32, key, value string) {
	r.tb.Helper()
	r.Produce(r.spec.Topic, testkit.Record(partition, key, value))
}

// at returns a key's row, or the reason why it has none.
func (r *rig) at(key string, at event.Time) string {
	tables := catalog.Tables{Views: make([]table.View, 1), CurrentAsOf: make([]event.Time, 1)}
	r.feeds.Pin(&tables)
	query := []table.Query{{Key: []byte(key), At: at}}
	r.Must(tables.Views[0].Lookup(0, query, new(event.Arena)))
	if query[0].Row == nil {
		return query[0].Miss.String()
	}
	return string(query[0].Row)
}

// want takes keys, each followed by its answer.
func (r *rig) want(pairs ...string) {
	r.tb.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.at(pairs[i], event.MaxTime); got != pairs[i+1] {
			r.tb.Errorf("key %q has %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
}

func (r *rig) await(key, answer string) {
	r.tb.Helper()
	testkit.Eventually(r.tb, "key "+key+" has "+answer, func() bool { return r.at(key, event.MaxTime) == answer })
}

func (r *rig) figures() report.Table {
	var summary report.Summary
	r.feeds.Report(&summary)
	return summary.Tables[0]
}
