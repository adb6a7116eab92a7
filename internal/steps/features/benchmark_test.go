package features_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/garnish/internal/data/source"
)

// BenchmarkDay has a window of 200,000 events, spread over some keys.
func BenchmarkDay(b *testing.B) {
	for _, c := range []struct{ keys, disorder int }{{20_000, 1}, {1, 1}, {1, 100}} {
		b.Run(fmt.Sprintf("keys=%d/disorder=%d", c.keys, c.disorder), func(b *testing.B) {
			r := newRig(b, "lateness: 100s", "compute: {n: {fn: count, over: 200000s}, sum: {fn: sum, of: amount, over: 200000s}}")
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
