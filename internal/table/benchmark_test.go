package table

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

var diskRows = flag.Int("disk-rows", 2_000_000, "rows in the benchmarks of a table on disk")

const benchmarkRowBytes = 116

func load(b *testing.B, config Config, count int) *Table {
	config.Indexes = []Index{{}}
	table, err := Open(config)
	must(b, err)
	json := []byte(`{"a":"` + strings.Repeat("x", benchmarkRowBytes-8) + `"}`)
	w, rows := table.Replace(ReplaceOptions{SizeHint: int64(count) * benchmarkRowBytes}), make([]Row, 1000)
	for start := 0; start < count; start += len(rows) {
		rows = rows[:min(len(rows), count-start)]
		for i := range rows {
			rows[i] = Row{Key: strconv.AppendInt(rows[i].Key[:0], int64(start+i), 10), JSON: json}
		}
		must(b, w.Put(rows))
	}
	commit(b, w)
	return table
}

// onDisk has room for the slots but not for the rows.
func onDisk(b *testing.B) Config {
	return Config{Budget: NewBudget(int64(*diskRows) * 15), Dir: b.TempDir()}
}

func BenchmarkPut(b *testing.B) {
	run := func(config Config, count int) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				must(b, load(b, config, count).Close())
			}
			b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "rows/s")
		}
	}
	b.Run("memory", run(Config{}, 1_000_000))
	b.Run("disk", run(onDisk(b), *diskRows))
}

func BenchmarkLookup(b *testing.B) {
	run := func(config Config, count int) func(*testing.B) {
		return func(b *testing.B) {
			table, queries := load(b, config, count), make([]Query, 1<<18)
			defer table.Close()
			var keys, arena event.Arena
			for i := range queries {
				queries[i] = Query{Key: keys.Keep(strconv.AppendInt(keys.Tail(), rand.Int64N(int64(count+count/100)), 10)), At: event.MaxTime}
			}
			const batch = 256
			for start := 0; b.Loop(); start = (start + batch) % len(queries) {
				arena.Reset()
				must(b, table.View().Lookup(0, queries[start:start+batch], &arena))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch), "ns/lookup")
		}
	}
	for _, count := range []int{150, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), run(Config{}, count))
	}
	b.Run("disk", run(onDisk(b), *diskRows))
}

func BenchmarkSmallCommit(b *testing.B) {
	table, rows := mustOpen(b, Config{}), numbered(0, 1000)
	for i := 0; b.Loop(); i++ {
		rows[i%len(rows)].JSON = rows[i%(len(rows)-1)].JSON
		commit(b, table.Update(), rows[i%len(rows)])
	}
}

func BenchmarkReopen(b *testing.B) {
	config := onDisk(b)
	config.Keep, config.Indexes = true, []Index{{}}
	must(b, load(b, config, *diskRows).Close())
	for b.Loop() {
		table, err := Open(config)
		must(b, err)
		must(b, table.Close())
	}
}
