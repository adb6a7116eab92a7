package load

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// publisher sends snapshots to a table, by the clock of a synctest bubble.
type publisher struct{ *memoryRig }

func newPublisher(t *testing.T, seed uint64, partitions int, settings config.Table) publisher {
	settings.Key = []string{"id"}
	settings.MaxShrink = cmp.Or(settings.MaxShrink, new(1.0))
	settings.Snapshot = &config.Snapshot{By: "run", EndsWhen: "end == true", Settle: time.Minute}
	r := newMemoryRig(t, seed, partitions, settings)
	r.wall, r.cadence = now, Cadence{Every: time.Second}
	return publisher{r}
}

func (p publisher) publish(value string) {
	p.clock = time.Duration(now())
	p.send(p.random.IntN(len(p.partitions)), 0, "", value)
}

// rows sends the keys from first to before last, and returns their rows.
func (p publisher) rows(run string, first, last int) map[string]string {
	rows := map[string]string{}
	for id := first; id < last; id++ {
		row := fmt.Sprintf(`{"id":%d,"run":%q}`, id, run)
		rows[strconv.Itoa(id)] = row
		p.publish(row)
	}
	return rows
}

func (p publisher) end(run string) { p.publish(fmt.Sprintf(`{"run":%q,"end":true}`, run)) }

func (p publisher) serves(want map[string]string) {
	p.t.Helper()
	p.catchUp()
	got := map[string]string{}
	rows, _ := p.feed.Browse()
	for row, err := range rows {
		p.must(err)
		got[string(row.Key)] = string(row.JSON)
	}
	if !maps.Equal(got, want) {
		p.t.Fatalf("the table has %d rows, and should have %d:\n%.300s\n%.300s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

// crash leaves only what has been synced.
func (r *memoryRig) crash() {
	image := filepath.Join(r.t.TempDir(), "image")
	r.must(os.CopyFS(image, os.DirFS(r.dir)))
	r.stop()
	r.dir = image
}

func (r *memoryRig) wipe() {
	r.stop()
	r.dir = r.t.TempDir()
}

// The model: the table is the last snapshot that has ended, has a successor, or has settled.
func TestSnapshotsSwapWholeOrNotAtAll(t *testing.T) {
	for seed := range uint64(12) {
		synctest.Test(t, func(t *testing.T) {
			p := newPublisher(t, seed, 1+int(seed%4), config.Table{})
			if seed%3 == 0 {
				p.budget = 1 << 10
			}
			var complete map[string]string
			look := func() {
				t.Helper()
				switch p.random.IntN(12) {
				case 0:
					p.stop()
				case 1:
					p.crash()
				case 2:
					p.wipe()
				case 3, 4, 5, 6, 7:
					return
				}
				if complete != nil {
					p.serves(complete)
				}
			}
			var open map[string]string
			for range 14 {
				time.Sleep(time.Second)
				run, first := strconv.FormatUint(p.random.Uint64(), 36), p.random.IntN(30)
				rows := p.rows(run, first, first+1+p.random.IntN(3))
				if open != nil {
					complete = open
				}
				look()
				maps.Copy(rows, p.rows(run, 40, 40+p.random.IntN(60)))
				look()
				switch open = nil; p.random.IntN(3) {
				case 0:
					p.end(run)
					complete = rows
				case 1:
					p.catchUp() // a running table counts settle from when it reads a row
					time.Sleep(time.Minute)
					complete = rows
				default:
					open = rows
				}
				look()
			}
		})
	}
}

func TestAStartWaitsForTheFirstSnapshotButNotForAnEmptyTopic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher(t, 1, 3, config.Table{})
		p.serves(nil)
		rows := p.rows("a", 0, 20)
		p.serves(nil)
		p.wipe()
		began := time.Now()
		p.serves(rows)
		if waited := time.Since(began); waited < time.Minute {
			t.Errorf("a snapshot without an end was served after %v", waited)
		}
	})
}

func TestASnapshotFieldThatNoRowHasFailsTheStart(t *testing.T) {
	p := newPublisher(t, 1, 1, config.Table{})
	p.spec.Snapshot.By = "rnu"
	p.rows("a", 0, 3)
	if err := p.probe(); err == nil || !strings.Contains(err.Error(), "no row of topic t has text or a number in rnu") {
		t.Errorf("got %v", err)
	}
}

func TestLateRowsJoinOnlyTheSnapshotThatIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher(t, 1, 3, config.Table{})
		rows := p.rows("a", 0, 20)
		p.end("a")
		p.serves(rows)
		maps.Copy(rows, p.rows("a", 20, 25))
		p.serves(rows)
		rows = p.rows("b", 5, 15)
		p.end("b")
		p.serves(rows)
		p.stop()
		p.rows("a", 25, 30)
		p.publish(`{"id":77}`)
		p.send(0, 0, "5", "")
		time.Sleep(time.Hour)
		p.serves(rows)
		if _, miss := p.ask("0", event.MaxTime); miss != table.Deleted {
			t.Errorf("a key that has vanished is %v", miss)
		}
		if skipped := p.feed.Health().Skipped; skipped != 2 {
			t.Errorf("%d records were skipped, of one without by and a tombstone", skipped)
		}
	})
}

func TestAShrunkSnapshotIsRefusedAndGoesStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher(t, 1, 3, config.Table{MaxShrink: new(0.5), MaxStale: time.Hour})
		good := p.rows("a", 0, 200)
		p.end("a")
		p.serves(good)
		next := p.rows("b", 0, 20)
		p.catchUp()
		time.Sleep(2 * time.Hour)
		for _, restart := range []func(){func() {}, p.stop, p.wipe} {
			restart()
			p.serves(good)
			if health := p.feed.Health(); health.Refused != 1 || !strings.Contains(health.Fault, "max_shrink") || (Set{p.feed}).Stale() != "t" {
				t.Fatalf("refused %d, stale %q, fault %q", health.Refused, Set{p.feed}.Stale(), health.Fault)
			}
		}
		maps.Copy(next, p.rows("b", 20, 150))
		p.serves(good)
		p.end("b")
		p.serves(next)
		if fault := p.feed.Health().Fault; fault != "" || (Set{p.feed}).Stale() != "" {
			t.Errorf("after a good snapshot: stale %q, fault %q", Set{p.feed}.Stale(), fault)
		}
	})
}

func TestVersionedSnapshotsHaveOneHistoryForEveryReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPublisher(t, 1, 2, config.Table{Versioned: true})
		var times []event.Time
		for i := range 6 {
			p.rows(strconv.Itoa(i), i, i+2)
			p.end(strconv.Itoa(i))
			times = append(times, now())
			p.catchUp()
			time.Sleep(time.Hour)
		}
		for _, restart := range []func(){func() {}, p.crash, p.wipe} {
			restart()
			p.catchUp()
			for i, at := range times {
				row, _ := p.ask(strconv.Itoa(i), at)
				gone, _ := p.ask(strconv.Itoa(i-1), at)
				if want := fmt.Sprintf(`{"id":%d,"run":"%[1]d"}`, i); string(row) != want || gone != nil {
					t.Fatalf("at snapshot %d, its first key has %s and the one before %s", i, row, gone)
				}
			}
		}
	})
}

func TestRepublishingTakesFlatMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows, snapshots = 2000, 30
		p := newPublisher(t, 1, 4, config.Table{})
		size := func() int64 {
			var figures report.Table
			p.feed.loader.report(&figures)
			return figures.Bytes
		}
		var early int64
		var last map[string]string
		for i := range snapshots {
			time.Sleep(time.Hour)
			// The keys come round again, since a table remembers its first 65,536 deletes.
			first := i % 3 * rows / 4
			last = p.rows(fmt.Sprintf("%03d", i), first, first+rows)
			p.end(fmt.Sprintf("%03d", i))
			p.catchUp()
			if i < 6 {
				early = max(early, size())
			} else if size() > 2*early {
				t.Fatalf("after %d snapshots the table takes %d bytes, and took %d after the first few", i, size(), early)
			}
		}
		p.wipe()
		p.serves(last)
		if size() > 2*early {
			t.Errorf("a fresh start takes %d bytes, against %d", size(), early)
		}
	})
}
