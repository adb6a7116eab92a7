package features_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
)

// Commits come so often that few hold two events of a key, which is the worst case.
func TestAnEventWritesLittleMoreThanItsHead(t *testing.T) {
	const events, keys, eventsPerCommit = 20_000, 200, 20
	for _, c := range []struct {
		inWindow       int     // events of a key
		records, bytes float64 // per event, at most
	}{{10, 1.4, 260}, {1000, 1.4, 460}} {
		r := newRig(t, "lateness: 0s, late_limit: 0s", fmt.Sprintf("compute: {n: {fn: count, over: %ds}, sum: {fn: sum, of: amount, over: %[1]ds}}", c.inWindow*keys))
		random := rand.New(rand.NewPCG(1, 1))
		var records, bytes float64
		for from := 0; from < events; from += eventsPerCommit {
			var rows []row
			for at := from; at < from+eventsPerCommit; at++ {
				rows = append(rows, row{Time: at, Key: fmt.Sprint(random.IntN(keys)), Amount: json.Number(fmt.Sprintf("%d.25", random.IntN(1000)))})
			}
			r.send(rows...)
			for key, value := range r.store.Changes() {
				records++
				bytes += float64(len(key) + len(value))
			}
			r.commit()
		}
		if records/events > c.records || bytes/events > c.bytes {
			t.Errorf("with %d events in a window, each costs %.2f records and %.0f bytes", c.inWindow, records/events, bytes/events)
		}
	}
}
