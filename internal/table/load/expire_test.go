package load

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// The model: a key has its last row until that is as old as expire.
func TestRowsExpireUnlessWrittenAgain(t *testing.T) {
	const expire, keys = time.Hour, 5000 // more than the queue of deadlines holds
	for seed := range uint64(4) {
		r := newMemoryRig(t, seed, 1+int(seed%2)*2, config.Table{Key: []string{"id"}, Expire: expire, Versioned: seed == 2})
		r.wall = func() event.Time { return event.Time(r.clock) }
		r.indexes = []table.Index{{Columns: []string{"code"}}}
		written := map[int]time.Duration{}
		for range 12 {
			for range r.random.IntN(keys) {
				id := r.random.IntN(keys)
				r.send(r.random.IntN(len(r.partitions)), time.Millisecond, "m"+strconv.Itoa(id), fmt.Sprintf(`{"id":%d,"code":"c%[1]d"}`, id))
				written[id] = r.clock
			}
			if r.random.IntN(2) == 0 {
				r.catchUp()
			}
			// This falls in the middle of the rows of some earlier round.
			r.clock += expire/3 - time.Duration(r.random.IntN(2000))*time.Millisecond
			switch r.random.IntN(6) {
			case 0:
				r.stop()
			case 1:
				r.wipe()
			}
			r.catchUp()
			for id, at := range written {
				want := table.Hit
				if at+expire <= r.clock {
					want = table.Expired
				}
				byCode := []table.Query{{Key: []byte("c" + strconv.Itoa(id)), At: event.MaxTime}}
				r.must(r.feed.View().Lookup(1, byCode, new(event.Arena)))
				if _, byKey := r.ask(strconv.Itoa(id), event.MaxTime); byKey != want || byCode[0].Miss != want {
					t.Fatalf("seed %d: a row of age %v is %v by key and %v by code", seed, r.clock-at, byKey, byCode[0].Miss)
				}
			}
		}
	}
}

func TestAnExpiredRowIsAChangeAndLeavesNoAlias(t *testing.T) {
	r := newMemoryRig(t, 1, 1, config.Table{Key: []string{"id"}, Expire: time.Hour})
	r.wall = func() event.Time { return event.Time(r.clock) }
	r.send(0, 0, "first", `{"id":1}`)
	r.send(0, time.Minute, "second", `{"id":2}`)
	r.catchUp()
	before := r.feed.View()
	if due := r.feed.due(); due != event.Time(2*time.Hour) {
		t.Errorf("the feed would wake at %v", time.Duration(due))
	}
	r.clock = 2 * time.Hour
	r.catchUp()
	keys, _, known := r.feed.View().Changed(0, before)
	var changed []string
	for key := range keys {
		changed = append(changed, string(key))
	}
	if !known || fmt.Sprint(changed) != "[1]" {
		t.Errorf("changed: %v, known: %t", changed, known)
	}
	r.clock += time.Minute
	r.catchUp()
	writer := r.feed.loader.(*logTable).table.Update()
	defer writer.Abort()
	if writer.HasNotes() {
		t.Error("the aliases of expired rows are still there")
	}
}
