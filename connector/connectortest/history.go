package connectortest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"example.com/garnish/connector"
)

const (
	eventsPerWrite = 3
	maxCallsShown  = 20
)

// A history makes calls on a sink as tasks would, and is the model of what must then be
// visible. Once it has failed, further calls do nothing, so a scenario needs no checks.
type history struct {
	ctx     context.Context
	fixture Sink // if it has no Visible, nothing is verified

	tasks     int
	writers   []*writer
	lastID    int
	written   []Event
	committed []Event

	calls   []string
	failure error
}

// A task is what the pipeline keeps for one output, whichever process runs it.
type task struct {
	history *history
	name    string // in messages
	id      string
	epoch   int64
	stored  *transaction // the last, or nil
}

// A transaction is the events that one token stands for.
type transaction struct {
	token     []byte
	events    []Event
	committed bool
}

// A writer is one epoch of a task. It is a zombie once a later epoch has begun.
type writer struct {
	task *task
	from connector.Recovery
	owed *transaction // what from.Token stands for, or nil

	open     connector.Writer // nil before Recover and after Close
	fenced   bool             // it has failed as a zombie, and takes only Close
	events   []Event          // written and not prepared
	prepared *transaction     // and not stored
	stored   *transaction     // and not committed by this writer
}

func (h *history) newTask() *task {
	h.tasks++
	return &task{history: h, name: fmt.Sprint("task ", h.tasks), id: rand.Text()}
}

func (h *history) markCommitted(t *transaction) {
	if t != nil && !t.committed {
		t.committed = true
		h.committed = append(h.committed, t.events...)
	}
}

func (h *history) verify() error {
	if h.fixture.Visible == nil {
		return nil
	}
	var visible []Event
	for _, text := range h.fixture.Visible() {
		event, err := parseEvent(text)
		if err != nil {
			return err
		}
		visible = append(visible, event)
	}
	if !h.fixture.AtLeastOnce {
		return compare(visible, h.committed)
	}
	written := tally(h.written)
	for _, event := range visible {
		if written[event] == 0 {
			return fmt.Errorf("event %s was never written", event.JSON())
		}
	}
	return includes(visible, h.committed)
}

// finish closes the writers that are open, and returns the first failure.
func (h *history) finish() error {
	for _, w := range h.writers {
		w.close()
	}
	if h.failure == nil {
		return nil
	}
	shown := h.calls[max(len(h.calls)-maxCallsShown, 0):]
	return fmt.Errorf("%w, after these calls:\n\t%s", h.failure, strings.Join(shown, "\n\t"))
}

// beginEpoch returns a writer that has yet to recover. All earlier ones are now zombies.
func (t *task) beginEpoch() *writer {
	t.epoch++
	w := &writer{task: t, from: connector.Recovery{ID: t.id, Epoch: t.epoch}, owed: t.stored}
	if t.stored != nil && len(t.stored.token) > 0 {
		w.from.Token = bytes.Clone(t.stored.token)
	}
	t.history.writers = append(t.history.writers, w)
	return w
}

// start is a new process that takes the task over.
func (t *task) start() *writer {
	w := t.beginEpoch()
	w.recover()
	return w
}

// forgetToken is the task's next commit, which drops a token that the sink has taken.
func (t *task) forgetToken() {
	if t.stored != nil && t.stored.committed {
		t.stored = nil
	}
}

func (w *writer) isZombie() bool { return w.from.Epoch < w.task.epoch }

func (w *writer) note(what string) {
	h := w.task.history
	h.calls = append(h.calls, fmt.Sprintf("%s, epoch %d: %s", w.task.name, w.from.Epoch, what))
}

// call makes one call on the sink, which commits a transaction unless that is nil.
func (w *writer) call(what string, commits *transaction, do func(context.Context) error) {
	h := w.task.history
	if h.failure != nil || w.fenced {
		return
	}
	w.note(what)
	err := retry(h.ctx, func() error { return do(h.ctx) })
	switch {
	case err == nil:
		h.markCommitted(commits)
	case w.isZombie():
		w.fenced = true
	default:
		h.failure = err
		return
	}
	h.failure = h.verify()
}

func (w *writer) recover() {
	sink := w.task.history.fixture.New()
	w.call(fmt.Sprintf("Recover with token %.40q", w.from.Token), w.owed, func(ctx context.Context) error {
		opened, err := sink.Recover(ctx, w.from)
		if err == nil {
			w.open = opened
		}
		return err
	})
}

func (w *writer) write() {
	h := w.task.history
	var batch connector.Batch
	for range eventsPerWrite {
		h.lastID++
		event := newEvent(h.lastID, w.task.name)
		h.written = append(h.written, event)
		w.events = append(w.events, event)
		batch = append(append(batch, event.JSON()...), '\n')
	}
	what := fmt.Sprintf("Write events %d to %d", h.lastID-eventsPerWrite+1, h.lastID)
	w.call(what, nil, func(ctx context.Context) error { return w.open.Write(ctx, batch) })
	clear(batch) // its memory is used again
}

func (w *writer) prepare() {
	prepared := &transaction{events: w.events}
	w.events = nil
	w.prepared = prepared
	w.call("Prepare", nil, func(ctx context.Context) error {
		token, err := w.open.Prepare(ctx)
		prepared.token = bytes.Clone(token)
		if len(token) > connector.MaxTokenBytes {
			return errors.New("the token is longer than connector.MaxTokenBytes")
		}
		return err
	})
}

// store is the task's own commit, which decides. A zombie gets no further than to try.
func (w *writer) store() *transaction {
	w.stored = w.prepared
	w.prepared = nil
	w.task.stored = w.stored
	if w.task.history.failure == nil {
		w.note(fmt.Sprintf("the task stores token %.40q", w.stored.token))
	}
	return w.stored
}

func (w *writer) commit(t *transaction) {
	if t == w.stored {
		w.stored = nil
	}
	w.call(fmt.Sprintf("Commit token %.40q", t.token), t, func(ctx context.Context) error {
		return w.open.Commit(ctx, bytes.Clone(t.token))
	})
}

// close is called whatever has failed. Nothing that it does may change what is visible.
func (w *writer) close() {
	opened := w.open
	if opened == nil {
		return
	}
	w.open = nil
	if w.task.history.failure != nil {
		_ = opened.Close() // the failure is the news
		return
	}
	w.fenced = false
	w.call("Close", nil, func(context.Context) error { return opened.Close() })
}

// storeBatch takes some events as far as the stored token.
func (w *writer) storeBatch() *transaction {
	w.write()
	w.prepare()
	return w.store()
}

// commitBatch takes some events all the way.
func (w *writer) commitBatch() *transaction {
	stored := w.storeBatch()
	w.commit(stored)
	return stored
}

// step does whatever the writer would do next.
func (w *writer) step() {
	switch {
	case w.stored != nil:
		w.commit(w.stored)
	case w.prepared != nil && w.isZombie(): // its task's commit fails
	case w.prepared != nil:
		w.store()
	case len(w.events) > 0:
		w.prepare()
	default:
		w.write()
	}
}
