package garnish_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/garnish"
)

var errNoRoom = errors.New("no room")

// slowWriter dawdles before it copies, so a buffer that is filled again too soon shows.
type slowWriter struct {
	bytes.Buffer
	room int
}

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(20 * time.Millisecond)
	if w.Len()+len(p) > w.room {
		return 0, errNoRoom
	}
	return w.Buffer.Write(p)
}

// All the events wait until the input ends, and leave in many pieces.
func TestFloodIsWrittenInOrderUpToAFailure(t *testing.T) {
	var events, want bytes.Buffer
	for n := range 10_000 {
		start := fmt.Sprintf(`{"n":%d,"text":%q`, n, strings.Repeat("x", 1000))
		events.WriteString(start + "}\n")
		want.WriteString(start + `,"row":null}` + "\n")
	}
	dir := t.TempDir()
	for name, text := range map[string][]byte{"events.jsonl": events.Bytes(), "rows.jsonl": nil} {
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	pipeline := must(garnish.Parse([]byte(`
reasons: false
inputs: {events: {file: events.jsonl}}
tables: {rows: {file: rows.jsonl, follow: true, key: id}}
steps: [{join: {table: rows, key: n, into: row, wait: {for: 1h}}}]
outputs: {out: {file: "-"}}
`), filepath.Join(dir, "pipeline.yaml")))(t)
	for room, wantErr := range map[int]error{math.MaxInt: nil, want.Len() / 2: errNoRoom, want.Len() - 1: errNoRoom} {
		out := slowWriter{room: room}
		_, err := pipeline.Run(t.Context(), garnish.Options{Stdout: &out, StateDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
		if !errors.Is(err, wantErr) || !bytes.HasPrefix(want.Bytes(), out.Bytes()) || out.Len() == 0 || err == nil && out.Len() != want.Len() {
			t.Errorf("with room for %d of %d bytes, %d were written, and the error is %v", room, want.Len(), out.Len(), err)
		}
	}
}
