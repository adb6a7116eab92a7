package features_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task/operator"
)

// BenchmarkDay has a window of 200,000 events, spread over some keys. In a finite run, they go through the spool.
func BenchmarkDay(b *testing.B) {
	for _, c := range []struct {
		keys, disorder int
		finite         bool
	}{{20_000, 1, false}, {20_000, 5, true}, {1, 1, false}, {1, 100, false}} {
		b.Run(fmt.Sprintf("keys=%d/disorder=%d/finite=%t", c.keys, c.disorder, c.finite), func(b *testing.B) {
			r := newClosedRig(b)
			if c.finite {
				r.finite = &operator.Finite{Disorder: time.Duration(c.disorder) * time.Second}
			}
			r.open("lateness: 100s", "compute: {n: {fn: count, over: 200000s}, sum: {fn: sum, of: amount, over: 200000s}}")
			random, j := rand.New(rand.NewPCG(1, 1)), r.job(nil)
			for i := 0; b.Loop(); i++ {
				text := j.Chunk.Arena.Keep(fmt.Appendf(j.Chunk.Arena.Tail(), `{"ts":%d,"key":%d,"amount":%d.25}`, i-random.IntN(c.disorder), random.IntN(c.keys), i%1000))
				j.Chunk.Records = append(j.Chunk.Records, source.Record{JSON: text})
				if len(j.Chunk.Records) == 2000 {
					runs := j.Runs
					r.run(j)
					j.Reset()
					j.Runs = runs
				}
			}
		})
	}
}
