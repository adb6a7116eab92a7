//go:build services && unix

package kafka_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/testkit"
)

var noon = time.Date(2024, 1, 1, 12, 0, 0, 0, time.UTC)

const rollingCounts = `
inputs: {in: {topic: "@in", time: t}}
outputs: {out: {topic: "@out"}}
steps:
  - dedupe: {key: id, within: 1h}
  - features: {key: user, into: ., compute: {n: {fn: count, over: 1m}}}
`

// sendInOrder spreads the events numbered from up to end over four partitions, and
// notes the rolling count of each.
func (r *rig) sendInOrder(from, end int, counts map[int]int) {
	const users, gap = 50, 10 * time.Millisecond
	random := rand.New(rand.NewPCG(uint64(from), 0))
	var partitions [4][]string
	for id := from; id < end; id++ {
		at := noon.Add(time.Duration(id) * gap).Format(time.RFC3339Nano)
		for range 1 + random.IntN(10)/9 {
			p := random.IntN(4)
			partitions[p] = append(partitions[p], fmt.Sprintf(`{"id":%d,"user":%d,"t":%q}`, id, id%users, at))
		}
		counts[id] = min(id/users+1, int(time.Minute/(users*gap)))
	}
	for p, values := range partitions {
		r.send("in", int32(p), values...)
	}
}

func (r *rig) expectCounts(want map[int]int) {
	r.t.Helper()
	records := r.Committed(r.name("out"), len(want))
	wrong := len(records) - len(want)
	for _, record := range records {
		var got struct{ ID, N int }
		r.Must(json.Unmarshal(record.Value, &got))
		if got.N != want[got.ID] {
			wrong++
		}
	}
	if wrong != 0 {
		r.t.Fatalf("%d of %d counts are wrong", wrong, len(want))
	}
}

func TestFeaturesOverABacklogAreThoseOfOneSortedFile(t *testing.T) {
	for name, runner := range map[string]string{"kafka": "kafka", "kafka again": "kafka", "local": "local"} {
		t.Run(name, func(t *testing.T) {
			r, want := newRig(t), map[int]int{}
			r.topics(4, "in", "out")
			r.pipeline(rollingCounts + "runner: " + runner)
			r.sendInOrder(0, 50_000, want)
			r.start("a", "--until-end").exits(0)
			r.expectCounts(want)
		})
	}
}

func TestRunnersAgreeOnPartitionsThatAreOutOfOrder(t *testing.T) {
	const events = 4000
	r, random := newRig(t), rand.New(rand.NewPCG(1, 0))
	r.topics(4, "in", "out", "local")
	for p := range 4 {
		var values []string
		for id := p; id < events; id += 4 {
			at := noon.Add(time.Duration(id+random.IntN(300)) * 10 * time.Millisecond).Format(time.RFC3339Nano)
			values = append(values, fmt.Sprintf(`{"id":%d,"user":%d,"t":%q}`, id, random.IntN(20), at))
		}
		r.send("in", int32(p), values...)
	}
	r.pipeline(strings.Replace(rollingCounts, "@out", "@local", 1) + "runner: local")
	r.start("local", "--until-end").exits(0)
	want := map[int]int{}
	for _, record := range r.Committed(r.name("local"), events) {
		var got struct{ ID, N int }
		r.Must(json.Unmarshal(record.Value, &got))
		want[got.ID] = got.N
	}
	r.pipeline(rollingCounts)
	r.start("a", "--until-end").exits(0)
	r.expectCounts(want)
}

func TestFeaturesWaitForATaskThatChangesHands(t *testing.T) {
	r, want := newRig(t), map[int]int{}
	r.topics(4, "in", "out")
	r.pipeline(rollingCounts)
	r.sendInOrder(0, 1000, want)
	a, b := r.start("a"), r.start("b")
	a.says("is running")
	b.says("is running")
	r.expectCounts(want)
	b.kill()
	r.sendInOrder(1000, 10_000, want)
	r.expectCounts(want)
	a.stop()
}

func counting(input, window string) string {
	return `
inputs: {in: {topic: "@in", time: t` + input + `}}
outputs: {out: {topic: "@out"}}
steps: [{window: {tumble: 1m, compute: {n: {fn: count}}` + window + `}}]
`
}

func (r *rig) sendAt(partition int32, times ...time.Duration) {
	var values []string
	for _, at := range times {
		values = append(values, fmt.Sprintf(`{"t":%q}`, noon.Add(at).Format(time.RFC3339)))
	}
	r.send("in", partition, values...)
}

// awaitWindows waits for the last revisions, given as "start=count" with the start counted from noon.
func (r *rig) awaitWindows(want ...string) {
	r.t.Helper()
	testkit.Eventually(r.t, "the windows are "+strings.Join(want, ", "), func() bool {
		last := map[time.Duration]int{}
		for _, record := range r.Committed(r.name("out"), 1) {
			var got struct {
				Start time.Time `json:"window_start"`
				N     int
			}
			r.Must(json.Unmarshal(record.Value, &got))
			last[got.Start.Sub(noon)] = got.N
		}
		return !slices.ContainsFunc(want, func(window string) bool {
			start, count, _ := strings.Cut(window, "=")
			since, err := time.ParseDuration(start)
			return err != nil || fmt.Sprint(last[since]) != count
		})
	})
}

// The window has allow_late, so that an event that is taken for late is lost.
func TestIdlenessDoesNotOutliveItsSender(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "out")
	r.pipeline(counting(", idle: 500ms, lateness: 0s", ", allow_late: 1ms"))
	a, b := r.start("a"), r.start("b")
	a.says("is running")
	b.says("is running")
	r.sendAt(0, -time.Second)
	r.awaitWindows("-1m=1") // which only silence can have closed
	b.kill()
	for p := range int32(2) {
		r.sendAt(p, 10*time.Minute, 20*time.Minute, 30*time.Minute)
	}
	r.awaitWindows("10m=2", "20m=2")
	a.stop()
}

func TestAPausedProducersBacklogIsCounted(t *testing.T) {
	r := newRig(t)
	r.topics(4, "in", "out")
	r.pipeline(counting(", idle: 500ms", ""))
	a := r.start("a")
	for p := range int32(3) {
		r.sendAt(p, 0, time.Minute, 5*time.Minute)
	}
	r.awaitWindows("0s=3", "1m=3")
	r.sendAt(3, 0, time.Second, time.Minute)
	r.awaitWindows("0s=5", "1m=4")
	a.stop()
}

func TestABackfillCountsOnceTheLimitIsRaised(t *testing.T) {
	const week = 7 * 24 * time.Hour
	r := newRig(t)
	r.topics(1, "in", "out")
	r.pipeline(counting("", ""))
	r.sendAt(0, 0, 5*time.Minute, -week, -week)
	r.start("a", "--until-end").exits(1).says("late_limit")
	r.pipeline(counting(", late_limit: 30d", ""))
	r.start("a", "--until-end").exits(0)
	r.awaitWindows("0s=1", "-168h=2")
}

// The tasks of an instance that is at its end must not hold up those that it waits for.
func TestAnInstanceEndsBesideOneThatGoesOn(t *testing.T) {
	r, want := newRig(t), map[int]int{}
	r.topics(4, "in", "out")
	r.pipeline(rollingCounts)
	a := r.start("a").says("is running")
	r.sendInOrder(0, 1000, want)
	b := r.start("b", "--until-end")
	next := 1000
	testkit.Eventually(t, "the instance ends", func() bool {
		r.sendInOrder(next, next+40, want)
		next += 40
		return !b.isRunning()
	})
	b.exits(0)
	r.Committed(r.name("out"), next)
	a.stop()
}
