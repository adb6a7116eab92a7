package task_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var backlog = flag.Int("backlog", 1_000_000, "how many events BenchmarkBacklog parks")

// BenchmarkBacklog parks events of 200 bytes, ten to a key, on the real disk. It
// then restarts, adds a few rows one at a time, and at last adds all the rows.
func BenchmarkBacklog(b *testing.B) {
	for b.Loop() {
		r, keys := newRig(b, waitFor("24h")), *backlog/10
		b.ReportMetric(float64(*backlog)/r.parkBacklog(keys).Seconds(), "parked/s")

		r.check(r.db.Close())
		began := time.Now()
		r.open()
		b.ReportMetric(time.Since(began).Seconds()*1000, "open-ms")
		r.drain()
		b.ReportMetric(time.Since(began).Seconds()*1000, "rechecked-ms")
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc>>20), "heap-MiB")

		var waits []time.Duration
		for key := range 100 {
			r.put(backlogRow(key))
			waits = append(waits, r.drain())
		}
		slices.Sort(waits)
		b.ReportMetric(waits[50].Seconds()*1000, "row-p50-ms")
		b.ReportMetric(waits[99].Seconds()*1000, "row-max-ms")

		var rows []string
		for key := range keys {
			rows = append(rows, backlogRow(key))
			if len(rows) == 1000 || key == keys-1 {
				r.put(rows...)
				rows = rows[:0]
			}
		}
		b.ReportMetric(float64(*backlog)/r.drain().Seconds(), "released/s")
		if parked := r.task.Counts().Parked; parked != 0 {
			b.Fatalf("%d events are still parked", parked)
		}
	}
}

func backlogRow(key int) string { return fmt.Sprintf(`{"id":"key-%d","name":"row %[1]d"}`, key) }

func (r *rig) parkBacklog(keys int) (took time.Duration) {
	rng, records := rand.New(rand.NewPCG(1, 2)), make([]string, 1000)
	for n := 0; n < *backlog; n += len(records) {
		for i := range records {
			records[i] = `{"n":` + strconv.Itoa(n+i) + `,"ts":1893499200000,"k":"key-` + strconv.Itoa(rng.IntN(keys)) +
				`","trace":"` + strconv.FormatUint(rng.Uint64(), 16) + strconv.FormatUint(rng.Uint64(), 16) + `","note":"` + strings.Repeat("some text ", 10) + `"}`
		}
		took += r.drain(records...)
	}
	began := time.Now()
	r.commit(true)
	return took + time.Since(began)
}

// drain runs a job, commits whenever the store asks, and discards the output.
func (r *rig) drain(records ...string) time.Duration {
	began := time.Now()
	r.prepare(records...)
	for more, err := true, error(nil); more; {
		more, err = r.task.Advance(r.job, r.now)
		r.check(err)
		r.job.ClearOutputs()
		if r.store.Full() {
			r.commit(true)
		}
	}
	return time.Since(began)
}
