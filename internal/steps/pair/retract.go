package pair

import (
	"bytes"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/step"
)

// retract takes back an event of the handler's time, and all that was emitted for it.
func (p *pair) retract(c step.Context, own *side, text []byte) error {
	at := event.TimeOf(c.Time())
	where, k := own.find(c, at, text)
	if where == "" {
		return nil
	}
	visit := always
	if p.byTTL {
		var err error
		visit, err = p.visitOf(c, at)
		if err != nil {
			return err
		}
		own.kept.Set(c, where, kept{event: event.Null, retracted: true})
	} else {
		own.kept.Delete(c, where)
	}
	p.withdrawLone(c, own, k)
	for theirs, partner := range own.other.during(c, p.partners(at).and(visit)) {
		then, err := theirs.time()
		if err != nil {
			return err
		}
		p.emit(c, own, k.event, partner.event, max(at, then).Std()).Withdraw()
		if own.hasAny(c, p.partners(then).and(visit)) {
			continue
		}
		partner.paired = false
		own.other.kept.Set(c, theirs, partner)
		p.awaitEnd(c, own.other, then)
		if p.byTTL {
			p.awaitVisitEnd(c, visit[1])
		}
	}
	return nil
}

// find returns the event of a time that has a text or, failing that, starts most like it:
// the fields that steps have added since it was made may differ in its retraction.
func (s *side) find(c step.Context, at event.Time, text []byte) (found place, best kept) {
	longest := -1
	for where, k := range s.during(c, period{at, at}) {
		if bytes.Equal(k.event, text) {
			return where, k
		}
		common := 0
		for common < min(len(text), len(k.event)) && text[common] == k.event[common] {
			common++
		}
		if common > longest {
			found, best, longest = where, k, common
		}
	}
	return found, best
}

func (s *side) hasAny(c step.Context, over period) bool {
	for range s.during(c, over) {
		return true
	}
	return false
}
