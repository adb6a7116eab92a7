package features

import (
	"bytes"
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// The kinds of mark. The first four are the step's, the others a group's.
const (
	startMark     = 's' // the earliest time of the stream
	latestMark    = 'l' // its latest
	forgottenMark = 'f' // the latest event of any key that has expired
	ticketMark    = 'n' // no time, but the number of the last event that waited for the watermark
	loadingMark   = 'b' // when a load of history began that has not ended
	loadedMark    = 'e' // the end of the history, or MinTime, once it is loaded
	missedMark    = 'm' // the stream's latest time when the group was added
)

// mark is a time that a task remembers. It is stored as the name of an empty
// piece of the task's own, kind group time(8), so that where the pieces of
// several tasks are pooled none is lost, and the most cautious can be taken.
type mark struct {
	at     event.Time // NoTime if there is none
	saved  event.Time
	prefix []byte
	local  *state.Local
}

func loadMark(local *state.Local, kind byte, group uint64) *mark {
	m := &mark{at: event.NoTime, prefix: binary.AppendUvarint([]byte{kind}, group), local: local}
	var times []event.Time
	for piece := range local.Pieces(m.prefix) {
		rest, ok := bytes.CutPrefix(piece, m.prefix)
		if !ok || len(rest) != 8 {
			break
		}
		times = append(times, wire.ReadOrdered[event.Time](rest))
	}
	for i, at := range times {
		if kind == startMark && i == 0 || kind != startMark && i == len(times)-1 {
			m.at = at
		} else {
			local.Delete(m.piece(at))
		}
	}
	m.saved = m.at
	return m
}

func (m *mark) piece(at event.Time) []byte { return wire.AppendOrdered(bytes.Clone(m.prefix), at) }

func (m *mark) isSet() bool { return m.at != event.NoTime }

// set changes the mark and saves it.
func (m *mark) set(at event.Time) {
	m.at = at
	m.save()
}

// save must not be rolled back.
func (m *mark) save() {
	if m.at == m.saved {
		return
	}
	if m.saved != event.NoTime {
		m.local.Delete(m.piece(m.saved))
	}
	m.saved = m.at
	if m.isSet() {
		m.local.Set(m.piece(m.at), nil)
	}
}
