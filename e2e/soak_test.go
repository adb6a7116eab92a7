//go:build services && linux

package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

var soakFor = flag.Duration("soak", 9*time.Second, "how long the soak lasts")

const (
	soakTick       = 100 * time.Millisecond
	soakPartitions = 2
	ticksPerSample = 5
	restingSamples = 5
	tickEvents     = 100 // they share a gate, whose row comes gateLagTicks later
	gateLagTicks   = 10
	soakCards      = 500
	shareOfTasks   = 3 // one of each stage
)

// soakPipeline parks events in its first stage. The second has keys that expire,
// and the third keys that stay.
const soakPipeline = `name: %s
kafka: {brokers: %q, session_timeout: 3s}
commit_interval: 250ms
inputs:
  events: {topic: %[1]s.events}
tables:
  gates: {topic: %[1]s.gates}
  cards: {file: cards.jsonl, key: id}
  rules: {topic: %[1]s.rules}
steps:
  - join: {table: gates, key: gate, into: gate_row, wait: 1h}
  - join: {table: cards, key: card, into: card_row}
  - rules: {table: rules}
  - features: {key: id, into: ., compute: {copies: {fn: count, over: 30s}}}
  - features: {key: card, into: ., compute: {total: {fn: count}, recent: {fn: count, over: 1m}}}
outputs:
  out: {topic: %[1]s.out}
`

// soakEvent is an event as it comes out.
type soakEvent struct {
	ID, Gate, Card             int
	Left, Right, Copies, Total int

	GateRow *struct{ ID int }          `json:"gate_row"`
	CardRow *struct{ ID, Version int } `json:"card_row"`
}

// soak feeds two instances, and checks all that comes out. The site's own
// process is never killed, so that whatever leaks in it adds up.
type soak struct {
	*kafkaSite
	victim   *site
	consumer *kgo.Client

	out     []bool // by event, whether it has come out
	pending []int  // by gate, how many of its events have not
	latest  [soakCards]soakEvent
	version int // of the cards and the rule
}

func TestSoak(t *testing.T) {
	s := openSoak(t)
	gauges := []*gauge{
		{name: "resident MiB", slack: 16, read: func() float64 { return s.metric("process_resident_memory_bytes") / (1 << 20) }},
		{name: "state MiB", slack: 4, read: func() float64 { return s.folderMiB("survivor") }},
		{name: "goroutines", slack: 10, read: func() float64 { return s.metric("go_goroutines") }},
		{name: "open files", slack: 10, read: func() float64 { return s.metric("process_open_fds") }},
	}
	ticks := int(*soakFor / soakTick)
	sample := func(tick int) {
		for _, g := range gauges {
			g.samples[3*tick/ticks] = append(g.samples[3*tick/ticks], g.read())
		}
	}
	roundTicks, kills, began := min(ticks/3, 300), 0, time.Now()
	for tick := range ticks {
		time.Sleep(time.Until(began.Add(time.Duration(tick) * soakTick)))
		s.sendEvents()
		if tick >= gateLagTicks {
			s.openGate(tick - gateLagTicks)
		}
		switch tick % roundTicks {
		case roundTicks / 4:
			s.change()
		case roundTicks / 2:
			// However slowly the victim starts, each round has these samples.
			paused := time.Now()
			s.victim.Await("its share of the tasks", s.balanced)
			for range restingSamples {
				time.Sleep(soakTick)
				sample(tick)
			}
			began = began.Add(time.Since(paused))
			s.killVictim()
			kills++
		}
		// Every other time it stays away, in a long round until its tasks have moved.
		if !s.victim.Running() && tick%roundTicks == roundTicks/2+kills%2*roundTicks/4 {
			s.startVictim()
		}
		s.receive()
		if tick%ticksPerSample == 0 && s.balanced() {
			sample(tick)
		}
	}
	for gate := ticks - gateLagTicks; gate < ticks; gate++ {
		s.openGate(gate)
	}
	s.finish()
	t.Logf("%d events, each once and rightly joined, through %d kills and %d changes of the table and the rule", len(s.out), kills, s.version)
	for _, g := range gauges {
		g.judge(t)
	}
}

func openSoak(t *testing.T) *soak {
	s := &soak{kafkaSite: newKafkaSite(t)}
	s.victim = &site{t: t, dir: s.dir}
	s.create(soakPartitions, "events", "out")
	s.create(1, "gates", "rules")
	s.write("pipeline.yaml", fmt.Sprintf(soakPipeline, s.group, strings.Join(s.Brokers, ",")))
	s.consumer = s.Client(kgo.ConsumeTopics(s.topic("out")), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	s.change()
	s.start("--state", "survivor", "--memory-limit", "256MiB", "--listen", "0")
	s.startVictim()
	s.AwaitLog("is running")
	s.victim.AwaitLog("is running")
	return s
}

func (s *soak) startVictim() { s.victim.start("--state", "victim", "--memory-limit", "256MiB") }

// balanced reports that the survivor has its own share of the tasks, and is not
// opening or closing the victim's. Only then can its gauges be compared.
func (s *soak) balanced() bool {
	return strings.Count(s.victim.Log(), "is running") >= shareOfTasks && s.metric("garnish_tasks") == shareOfTasks
}

func (s *soak) killVictim() {
	if !s.victim.Running() {
		s.t.Fatalf("an instance has exited by itself:\n%s", s.victim.Log())
	}
	s.victim.Kill()
}

// change gives every card and the rule a new version.
func (s *soak) change() {
	s.version++
	s.replace("cards.jsonl", lines(10*soakCards, func(i int) string { return fmt.Sprintf("{\"id\":%d,\"version\":%d}\n", i, s.version) }))
	s.Produce(s.topic("rules"), testkit.Record(0, "halves", fmt.Sprintf(`{"when":"id >= 0","set":{"left":%d,"right":%[1]d}}`, s.version)))
}

// sendEvents sends the events of a new gate, and returns its number.
func (s *soak) sendEvents() (gate int) {
	gate = len(s.pending)
	records := make([]*kgo.Record, tickEvents)
	for i := range records {
		id := len(s.out) + i
		records[i] = testkit.Record(int32(id%soakPartitions), "", fmt.Sprintf(`{"id":%d,"gate":%d,"card":%d}`, id, gate, id%soakCards))
	}
	s.out, s.pending = append(s.out, make([]bool, tickEvents)...), append(s.pending, tickEvents)
	s.Produce(s.topic("events"), records...)
	return gate
}

func (s *soak) openGate(gate int) {
	s.Produce(s.topic("gates"), testkit.Record(0, strconv.Itoa(gate), fmt.Sprintf(`{"id":%d}`, gate)))
}

// receive checks what has come out, and deletes the gates that all have passed.
func (s *soak) receive() {
	for record := range s.consumer.PollFetches(nil).RecordsAll() { //nolint:staticcheck // A nil context polls without waiting.
		var e soakEvent
		s.check(json.Unmarshal(record.Value, &e))
		if s.out[e.ID] || e.Copies != 1 {
			s.t.Fatalf("out or counted twice: %s", record.Value)
		}
		if e.GateRow == nil || e.GateRow.ID != e.Gate || e.CardRow == nil || e.CardRow.ID != e.Card || e.Left == 0 || e.Left != e.Right {
			s.t.Fatalf("wrongly joined, or half ruled: %s", record.Value)
		}
		s.out[e.ID], s.latest[e.Card] = true, e
		s.pending[e.Gate]--
		if s.pending[e.Gate] == 0 {
			s.Produce(s.topic("gates"), testkit.Record(0, strconv.Itoa(e.Gate), ""))
		}
	}
}

func (s *soak) drain() {
	s.Await("all events to be out", func() bool {
		s.receive()
		return slices.Max(s.pending) == 0
	})
}

// finish sends each card more events, until all have the last version. Their
// totals show whether any change to state was lost or doubled.
func (s *soak) finish() {
	s.drain()
	s.Await("the last version to show", func() bool {
		for range soakCards / tickEvents {
			s.openGate(s.sendEvents())
		}
		s.drain()
		return !slices.ContainsFunc(s.latest[:], func(e soakEvent) bool { return e.CardRow.Version != s.version || e.Left != s.version })
	})
	for card, e := range s.latest {
		if want := (len(s.out) - card + soakCards - 1) / soakCards; e.Total != want {
			s.t.Fatalf("card %d has the total %d, want %d", card, e.Total, want)
		}
	}
	s.victim.AwaitLog("is running")
	s.victim.Stop()
	s.Stop()
	if s.summary().Joins[0].Waited == 0 {
		s.t.Error("no event was parked")
	}
	s.start("--state", "survivor", "--until-end").Exit(0) // whatever could still be written twice now is
	if count := len(s.Committed(s.topic("out"), len(s.out))); count != len(s.out) {
		s.t.Errorf("%d events gave %d records", len(s.out), count)
	}
}

func (s *soak) metric(name string) (value float64) {
	_, reply := s.request(http.MethodGet, dashboardAddress.FindString(s.Log())+"metrics", "", "")
	_, figure, _ := strings.Cut(reply, "\n"+name+" ")
	_, err := fmt.Sscan(figure, &value)
	s.check(err)
	return value
}

// folderMiB passes over what is deleted while it looks.
func (s *site) folderMiB(name string) float64 {
	var bytes int64
	s.check(fs.WalkDir(os.DirFS(s.dir), name, func(path string, _ fs.DirEntry, err error) error {
		bytes += s.size(path)
		if path != name && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return float64(bytes) / (1 << 20)
}

// gauge is something that must not grow.
type gauge struct {
	name    string
	slack   float64 // what it may gain while caches and logs fill
	read    func() float64
	samples [3][]float64 // by third of the soak
}

// judge compares medians. The first third is for warming up.
func (g *gauge) judge(t *testing.T) {
	const allowance = 1.1
	var medians [3]float64
	for i, third := range g.samples {
		slices.Sort(third)
		medians[i] = third[len(third)/2]
	}
	t.Logf("%s: %.1f by thirds, and %.1f at the most", g.name, medians, slices.Max(slices.Concat(g.samples[:]...)))
	if medians[2] > medians[1]*allowance+g.slack {
		t.Errorf("%s grew from %.1f to %.1f", g.name, medians[1], medians[2])
	}
}
