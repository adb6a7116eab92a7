package process_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"example.com/garnish"
)

// BenchmarkBuiltIn runs the steps that are written with the public step package.
func BenchmarkBuiltIn(b *testing.B) {
	const events = 100_000
	dir := b.TempDir()
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"a", "b"} {
		var text []byte
		for n := range events {
			text = fmt.Appendf(text, `{"k":%d,"ts":%d}`+"\n", random.IntN(5000), 1_700_000_000_000+7*n)
		}
		if err := os.WriteFile(filepath.Join(dir, name+".jsonl"), text, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for _, test := range []struct{ name, step string }{
		{"dedupe", "dedupe: {key: k, within: 10s}"},
		{"pair", "pair: {left: {input: a, key: k}, right: {input: b, key: k}, within: 10s}"},
	} {
		b.Run(test.name, func(b *testing.B) {
			path := filepath.Join(dir, "pipeline.yaml")
			text := fmt.Appendf(nil, `inputs: {a: {file: a.jsonl, time: ts}, b: {file: b.jsonl, time: ts}}
steps: [%s]
outputs: {out: {file: out.jsonl}}
commit_interval: 10s`, test.step)
			if err := os.WriteFile(path, text, 0o600); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				pipeline, err := garnish.Load(path)
				if err != nil {
					b.Fatal(err)
				}
				if _, err := pipeline.Run(b.Context(), garnish.Options{StateDir: b.TempDir(), Logger: slog.New(slog.DiscardHandler)}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
