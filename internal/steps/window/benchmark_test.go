package window_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/garnish"
)

func BenchmarkWindows(b *testing.B) {
	const events = 500_000
	for _, test := range []struct {
		name, window string
		keys         int
	}{
		{"tumble", "tumble: 10m", 200_000},
		{"session", "session: 10m", 200_000},
		{"slide-10", "slide: {size: 1s, every: 100ms}", 1},
		{"slide-1000", "slide: {size: 100s, every: 100ms}", 1},
	} {
		b.Run(test.name, func(b *testing.B) {
			f, random := newFolder(b), rand.New(rand.NewPCG(1, 1))
			var text strings.Builder
			for n := range events {
				fmt.Fprintf(&text, `{"k":%d,"ts":%d}`+"\n", random.IntN(test.keys), origin.UnixMilli()+int64(7*n))
			}
			f.write("in.jsonl", text.String())
			pipeline := fmt.Sprintf(`inputs: {in: {file: in.jsonl, time: ts, lateness: 0s}}
steps: [window: {key: k, %s, %s}]
outputs: {out: {file: out.jsonl}}
commit_interval: 10s`, test.window, count)
			for run := 0; b.Loop(); run++ {
				f.mustRun(pipeline, garnish.Options{StateDir: f.path(fmt.Sprint("state", run))})
			}
		})
	}
}
