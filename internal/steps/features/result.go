package features

import (
	"bytes"

	"example.com/garnish/internal/data/event"
)

// This file is for events that are the results of an earlier step, which may be early
// or be taken back. Only the last revision of each stays in the series.

// retract removes the event that a retraction takes back: the one with its tag, or else
// the last with its values, since a step between may have made its text differ.
func (g *group) retract(r *row) {
	g.current = endOf(r.at)
	if r.at <= g.events.gone {
		return
	}
	for p, columns := range g.events.within(instant(r.at)) {
		tag := column(columns, g.tagColumn())
		if len(tag) > 0 && bytes.Equal(tag[1:], r.tag[1:]) {
			g.current = p
			break
		}
		isResult := column(columns, g.idColumn()) == nil && (len(tag) == 0 || tag[0] == resultTag)
		if isResult && g.hasValues(columns, r) {
			g.current = p
		}
	}
	g.remove(g.current)
}

// answerResult is answer for such an event. A retraction gets the very features that
// its result got, so that later steps find what they counted.
func (in *instance) answerResult(e *event.Event, pastLimit bool) (features []byte) {
	first := in.groups[0]
	if e.Change == event.Retraction && first.remembersAnswers() {
		if stored := in.space.Get(in.key, first.answerName(first.current)); stored != nil {
			features = e.Arena().Copy(stored)
			in.space.Delete(in.key, first.answerName(first.current))
			return features
		}
	}

	// An early result, or one that has been retracted while it waited, still sees itself.
	seesItself := e.Change != event.Retraction && string(e.Get(in.deleted)) != "true"
	for _, g := range in.groups {
		_, counted := g.events.get(g.current)
		g.guest = seesItself && !counted && g.current.at > g.events.gone
		if g.guest {
			g.add(g.current, &in.row)
		}
	}
	features = in.look(e, pastLimit)
	for _, g := range in.groups {
		if g.guest {
			g.remove(g.current)
		}
	}

	if e.Change == event.Insert && first.remembersAnswers() {
		in.space.Set(in.key, first.answerName(first.current), features)
	}
	return features
}

func (g *group) remembersAnswers() bool { return g.reviser != nil && g.reviser.Retracts }

func (g *group) answerName(p place) []byte {
	g.piece = p.appendTo(g.name(answerPiece))
	return g.piece
}
