package disorder_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/run/disorder"
)

func TestMeasureIsTheSameWhereverChunksEnd(t *testing.T) {
	for _, c := range []struct {
		settings, times string
		want            time.Duration
	}{
		{"", "1 2 2 3", 0},
		{"", "1 9 8 4 10", 5 * time.Second},
		{"", "1 null 2", 0},
		{"", "100000 1", disorder.Unknown},
		{"set: {other: ts}", "2 1", time.Second},
		{"set: {ts: 9 - ts}", "1 2", disorder.Unknown},
	} {
		path := filepath.Join(t.TempDir(), "in.jsonl")
		var text []byte
		for at := range strings.FieldsSeq(c.times) {
			text = fmt.Appendf(text, "{\"ts\":%s}\n", at)
		}
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := config.Parse(fmt.Appendf(nil, "inputs: {in: {file: %q, time: ts, time_format: unix, %s}}", path, c.settings), "pipeline.yaml")
		if err != nil {
			t.Fatal(err)
		}
		settings := p.Inputs[0].Source
		for _, chunkBytes := range []int{1, 20, 1 << 10} {
			in := disorder.Input{Settings: settings, Source: file.NewSource(settings, file.Options{})}
			if got, _ := disorder.Measure(t.Context(), in, 2, chunkBytes); got != c.want {
				t.Errorf("%q with %q, in chunks of %d: got %v, want %v", c.times, c.settings, chunkBytes, got, c.want)
			}
		}
	}
}
