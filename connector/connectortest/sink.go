package connectortest

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"example.com/garnish/connector"
)

// Sink is a service that starts empty, and the way to write to it.
type Sink struct {
	// New returns a sink that writes to the service, as a program that has just started would make it.
	New func() connector.Sink
	// Visible returns all the events that a consumer of the service sees now, in any order.
	Visible func() [][]byte
	// AtLeastOnce is for a service that has no transactions. Then events may be seen early
	// and more than once, and the checks are only that none is lost or changed.
	AtLeastOnce bool
}

// TestSink checks a sink through crashes at each point of a commit, repeated commits,
// and zombies: writers that go on after they have been replaced. A zombie's calls may
// fail. A crash is a writer that is left open and not called again until the check is over.
//
// After every call, what is visible must be exactly what has been committed. A failure
// lists the calls that led to it.
func TestSink(t *testing.T, setUp func(t *testing.T) Sink) {
	t.Helper()
	runChecks(t, sinkChecks, setUp)
}

var sinkChecks = []check[Sink]{
	scenario("events are seen once they are committed", func(t *task) {
		w := t.start()
		w.write()
		w.commitBatch()
		w.commitBatch()
	}),
	scenario("several batches can be prepared before the first is committed", func(t *task) {
		w := t.start()
		first := w.storeBatch()
		second := w.storeBatch()
		w.commit(first)
		w.commit(second)
	}),
	scenario("a crash before prepare leaves nothing", func(t *task) {
		t.start().write()
		t.start().commitBatch()
	}),
	scenario("a crash after prepare leaves nothing if the token was not stored", func(t *task) {
		w := t.start()
		w.commitBatch()
		w.write()
		w.prepare()
		t.start().commitBatch()
	}),
	scenario("a crash between prepare and commit loses nothing", func(t *task) {
		t.start().storeBatch()
		t.start().commitBatch()
	}),
	scenario("closing keeps what was prepared", func(t *task) {
		w := t.start()
		w.storeBatch()
		w.close()
		t.start().commitBatch()
	}),
	scenario("closing commits nothing", func(t *task) {
		w := t.start()
		w.write()
		w.close()
		w = t.start()
		w.write()
		w.prepare()
		w.close()
	}),
	scenario("a crash after commit doubles nothing", func(t *task) {
		t.start().commitBatch()
		t.start()
		t.start().commitBatch()
		t.forgetToken()
		t.start().commitBatch()
	}),
	scenario("a commit can be repeated by any writer at any time", func(t *task) {
		w := t.start()
		first := w.commitBatch()
		w.commit(first)
		w.commitBatch()
		w.commit(first)
		w = t.start()
		w.write()
		w.commit(first)
		w.commitBatch()
	}),
	scenario("a zombie's events are never seen", func(t *task) {
		zombie := t.start()
		zombie.write()
		w := t.start()
		w.write()
		zombie.write()
		w.prepare()
		zombie.write()
		zombie.prepare()
		w.commit(w.store())
		w.storeBatch()
		zombie.close()
		t.start()
	}),
	scenario("a zombie's late commit changes nothing", func(t *task) {
		zombie := t.start()
		stored := zombie.storeBatch()
		w := t.start()
		w.write()
		w.prepare()
		zombie.commit(stored)
		w.commit(w.store())
	}),
	scenario("a zombie's late recovery discards nothing of its successor's", func(t *task) {
		t.start().storeBatch()
		paused := t.beginEpoch()
		w := t.start()
		stored := w.storeBatch()
		paused.recover()
		w.commit(stored)
	}),
	scenario("a recovery leaves other tasks alone", func(t *task) {
		w := t.start()
		stored := w.storeBatch()
		other := t.history.newTask()
		other.start().storeBatch()
		other.start().commitBatch()
		w.commit(stored)
	}),
	scenario("a seeded history of crashes and zombies", randomHistory),
	{"several tasks at once", writesConcurrently},
}

func scenario(name string, play func(*task)) check[Sink] {
	return check[Sink]{name, func(ctx context.Context, sink Sink) error {
		h := &history{ctx: ctx, fixture: sink}
		play(h.newTask())
		return h.finish()
	}}
}

func randomHistory(first *task) {
	random := rand.New(rand.NewPCG(1, 2))
	writers := []*writer{first.start(), first.history.newTask().start()}
	var zombie *writer // the last that was replaced
	for range 200 {
		which := random.IntN(len(writers))
		w := writers[which]
		switch roll := random.IntN(10); {
		case roll == 0:
			if zombie != nil {
				zombie.close()
			}
			zombie = w
			writers[which] = w.task.start()
		case roll == 1 && zombie != nil:
			zombie.step()
		case roll == 2:
			w.task.forgetToken()
		default:
			w.step()
		}
	}
	for _, w := range writers {
		w.task.start()
	}
}

// writesConcurrently gives each goroutine a history of its own, and looks only at the end.
func writesConcurrently(ctx context.Context, sink Sink) error {
	shared := sink.New()
	blind := Sink{New: func() connector.Sink { return shared }}
	results := make(chan *history, goroutines)
	err := together(func(number int) error {
		h := &history{ctx: ctx, fixture: blind, lastID: number * 1000}
		w := h.newTask().start()
		for range 5 {
			w.commitBatch()
		}
		results <- h
		return h.finish()
	})
	close(results)
	all := &history{fixture: sink}
	for h := range results {
		all.written = append(all.written, h.written...)
		all.committed = append(all.committed, h.committed...)
	}
	return errors.Join(err, all.verify())
}
