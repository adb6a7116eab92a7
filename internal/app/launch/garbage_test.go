//go:build !race

package launch_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/config"
)

// Garbage would make memory creep up over a long run, until the next collection.
// The race detector allocates for itself, so this test is built without it.
func TestMoreEventsAllocateNoMore(t *testing.T) {
	const fewer, more, maxBytesPerEvent = 50_000, 500_000, 0.25
	growth := float64(allocatedBy(t, more)-allocatedBy(t, fewer)) / (more - fewer)
	if growth > maxBytesPerEvent {
		t.Errorf("each further event allocates %.2f bytes", growth)
	}
}

func allocatedBy(t *testing.T, count int) int64 {
	var rows, events bytes.Buffer
	for i := range 1000 {
		fmt.Fprintf(&rows, "{\"id\":%d,\"name\":\"row %[1]d\"}\n", i)
	}
	for i := range count {
		key := i % 1000
		if i%5 == 0 {
			key = 1_000_000 + i
		}
		fmt.Fprintf(&events, "{\"key\":%7d,\"filler\":\"%060d\"}\n", key, i)
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{"rows.jsonl": rows.Bytes(), "events.jsonl": events.Bytes()} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	pipeline, err := config.Parse([]byte(`
inputs: {events: {file: events.jsonl}}
tables: {rows: {file: rows.jsonl, key: id}}
steps: [{join: {table: rows, key: key}}]`), filepath.Join(dir, "p.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	e, err := launch.New(pipeline, launch.Options{Stdout: io.Discard, Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	summary, err := e.Run(t.Context())
	runtime.ReadMemStats(&after)
	if err != nil || summary.Events != int64(count) {
		t.Fatalf("%+v, %v", summary, err)
	}
	return int64(after.TotalAlloc - before.TotalAlloc)
}
