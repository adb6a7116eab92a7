package table

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// In a table with Expire, a row's origin says when it was written. Once it has lasted
// that long, a commit deletes it, so to all that watch the table its end is a change
// like any other. Such a delete has its row's partition and no time. That lets it
// replace the row, and any later row replace it.

// writtenAt returns the time of an origin whose clock is in Unix milliseconds.
func (o Origin) writtenAt() event.Time {
	const maxMillis = event.MaxTime / event.Time(time.Millisecond)
	return min(event.Time(o>>partitionBits), maxMillis) * event.Time(time.Millisecond)
}

func (o Origin) timeless() Origin { return o & (1<<partitionBits - 1) }

// absence returns why a delete is no row.
func (s *schema) absence(deleted *record) Reason {
	if s.expire > 0 && deleted.origin != 0 && deleted.origin == deleted.origin.timeless() {
		return Expired
	}
	return Deleted
}

// expiry is the rows of a generation that are the next to expire. Each live row that
// ends before the horizon is in the queue, which may also have rows that have been
// written again since. At the horizon the table is scanned for more. The queue takes a
// share of the rows, so that cost is spread over as many writes, and nothing is stored.
type expiry struct {
	queue   deadlines
	horizon event.Time
}

type deadline struct {
	at  event.Time
	key string
}

// deadlines is a heap.Interface.
type deadlines []deadline

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(i, j int) bool { return d[i].at < d[j].at }
func (d deadlines) Swap(i, j int)      { d[i], d[j] = d[j], d[i] }
func (d *deadlines) Push(next any)     { *d = append(*d, next.(deadline)) }

func (d *deadlines) Pop() any {
	last := (*d)[len(*d)-1]
	*d = slices.Delete(*d, len(*d)-1, len(*d))
	return last
}

func (e *expiry) add(key []byte, at event.Time) {
	if at < e.horizon {
		heap.Push(&e.queue, deadline{at, string(key)})
	}
}

// trim keeps the queue to its share of so many rows.
func (e *expiry) trim(rows int64) {
	const share, minLength = 32, 1024
	length := max(int(rows/share), minLength)
	if len(e.queue) <= 2*length {
		return
	}
	slices.SortFunc(e.queue, func(a, b deadline) int { return cmp.Compare(a.at, b.at) })
	e.horizon = min(e.horizon, e.queue[length].at)
	e.queue = slices.Delete(e.queue, length, len(e.queue))
}

// next returns a time before which no row expires.
func (e *expiry) next() event.Time {
	if len(e.queue) == 0 {
		return e.horizon
	}
	return min(e.queue[0].at, e.horizon)
}

func (s *schema) deadlineOf(origin Origin) event.Time { return origin.writtenAt().Add(s.expire) }

// expire deletes the rows whose time is up.
func (w *Writer) expire() {
	g := w.target
	if g == nil || g.schema.expire == 0 {
		return
	}
	now, e := g.schema.wall(), &g.expiry
	if now >= e.horizon {
		w.scanDeadlines(now)
	}
	r := reader{view: g.view, arena: new(event.Arena)}
	for len(e.queue) > 0 && e.queue[0].at <= now && g.err == nil {
		r.arena.Reset()
		row := r.find([]byte(heap.Pop(&e.queue).(deadline).key), 0)
		if row.live() && g.schema.deadlineOf(row.origin) <= now {
			w.expireRow(&row)
		}
		g.err = cmp.Or(g.err, r.err)
	}
	e.trim(g.Rows)
}

func (w *Writer) scanDeadlines(now event.Time) {
	g := w.target
	g.expiry = expiry{horizon: now.Add(g.schema.expire)}
	r := g.snapshot().reader()
	for row := range r.heads() {
		if !row.live() {
			continue
		}
		if at := g.schema.deadlineOf(row.origin); at <= now {
			w.expireRow(&row)
		} else {
			g.expiry.add(row.key, at)
			g.expiry.trim(g.Rows)
		}
	}
	g.err = cmp.Or(g.err, r.err)
}

func (w *Writer) expireRow(row *record) {
	g := w.target
	repeats, repeated := g.summary.Repeats, g.summary.Repeated
	g.arena.Reset()
	g.putRow(Row{Key: row.key, Origin: row.origin.timeless(), Deleted: true})
	g.summary.Repeats, g.summary.Repeated = repeats, repeated
	if g.schema.onExpire != nil {
		g.schema.onExpire(w, row.key)
	}
}

// nextExpiry returns when to look for rows that have expired. It is rounded up, so that
// rows that expire one after another share commits.
func (g *generation) nextExpiry() event.Time {
	if g.schema.expire == 0 {
		return event.MaxTime
	}
	const share = 100
	grain := max(min(g.schema.expire/share, time.Second), 1)
	next := g.expiry.next().Add(grain - 1)
	return next - next%event.Time(grain)
}

// commitExpired is Tick for a table with Expire.
func (t *Table) commitExpired() (bool, error) {
	last := t.state.Load()
	if !last.loaded || t.current.expiry.next() > t.schema.wall() {
		return false, nil
	}
	_, err := t.Update().Commit(last.checkpoint)
	return t.state.Load().view != last.view, err
}
