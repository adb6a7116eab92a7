package process

import (
	"bytes"
	"errors"
	"strings"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/process/host"
)

// What a handler has made of a history cannot be told from the rest of its state. So only
// a step with no state may begin a load, and one that is cut short starts again from none.

var errHistoryTooLate = errors.New("the step has state from before it had a history, which could count events twice; " +
	"discard that state with --reset, or remove history")

// OnHistory implements host.Planner.
func (p *Plan) OnHistory(handle host.Handler) {
	p.checkOpen()
	p.onHistory = handle
}

func (p *Plan) checkHistory() {
	if !p.HasHistory {
		return
	}
	if p.onHistory == nil {
		p.refuse("it takes no history; call OnHistory in its setup, or remove history")
	}
	if r := p.routeOf(p.HistoryOf); r == nil || r.isBroadcast {
		p.refuse("its history is that of input %s, for which it has no key; name another in history_of", p.HistoryOf)
	}
}

// ReadHistory implements operator.HistoryReader.
func (s *Step) ReadHistory(shapes *scope.Scope) {
	shapes.Read("key", s.plan.routeOf(s.plan.HistoryOf).key.Fields...)
}

// NeedsHistory implements operator.Historian.
func (in *instance) NeedsHistory() bool {
	return in.plan.HasHistory && !bytes.Equal(in.ctx.Space.Local().Get(historyPiece), historyLoaded)
}

// BeginHistory implements operator.Historian.
func (in *instance) BeginHistory(spill func() error) error {
	local := in.ctx.Space.Local()
	if local.Get(historyPiece) == nil && in.hasState() {
		return errHistoryTooLate
	}
	local.Set(historyPiece, historyLoading)
	in.latest, in.savedLatest = event.NoTime, event.NoTime
	in.hasHistoryRows = false
	if err := in.discardState(spill); err != nil {
		return err
	}
	return spill()
}

func (in *instance) hasState() bool {
	space := in.ctx.Space
	for range space.Local().Pieces(nil) {
		return true
	}
	_, hasKeys := space.FirstKey()
	return hasKeys || len(space.Queues()) > 0
}

// discardState removes all but the mark of the load.
func (in *instance) discardState(spill func() error) error {
	space := in.ctx.Space
	for key := range space.Keys() {
		for piece := range space.Pieces(key, nil) {
			space.Delete(key, piece)
			if err := spill(); err != nil {
				return err
			}
		}
	}
	for _, name := range space.Queues() {
		for more := true; more; {
			_, more = space.Timers(name).Pop(event.MaxTime)
			if err := spill(); err != nil {
				return err
			}
		}
	}
	for piece := range space.Local().Pieces(nil) {
		if !bytes.Equal(piece, historyPiece) {
			space.Local().Delete(piece)
		}
		if err := spill(); err != nil {
			return err
		}
	}
	return nil
}

// Remember implements operator.Historian. Nothing that the handler emits goes anywhere.
func (in *instance) Remember(row *event.Event, owns func(key []byte) bool) {
	in.hasHistoryRows = in.hasHistoryRows || row.Note != nil
	if row.Note == nil || !owns(row.Note) {
		return
	}
	end := row.Next()
	row.Fate = event.Active
	in.handle(row, &route{handle: in.plan.onHistory})
	for e := row.Next(); e != end; e = e.Next() {
		e.Fate = event.Dropped
	}
	in.plan.historyRows.Add(1)
}

// EndHistory implements operator.Historian.
func (in *instance) EndHistory() {
	if p := in.plan; !in.hasHistoryRows {
		key := strings.Join(p.routeOf(p.HistoryOf).key.Fields, ", ")
		p.env.Warner.Warnf("empty history "+p.Name, "the history of %s has no row with the key %s", p.Name, key)
	}
	in.ctx.Space.Local().Set(historyPiece, historyLoaded)
	in.Flush()
}
