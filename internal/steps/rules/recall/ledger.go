package recall

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/features"
)

// formatVersion is that of the ledger, the logs and the entries of the queue.
const formatVersion = 1

// unknown stands for the latest time of events that went by unseen, until the next event tells it.
const unknown = event.MaxTime

// ledger says what is kept of the stream, and what each group has had of it. It is stored as JSON.
type ledger struct {
	piece []byte

	Version int `json:"version"`
	// Key is the step's.
	Key []string `json:"key,omitempty"`
	// Watching says that every event is being seen.
	Watching bool `json:"watching,omitempty"`
	// Loaded says that the history has been, and HistoryEnd is the latest time of its rows, or NoTime.
	Loaded     bool       `json:"loaded,omitempty"`
	HistoryEnd event.Time `json:"history_end"`
	// Lost is the latest times of those that are in no log.
	Lost times `json:"lost"`
	// Cut is the times up to which none are kept any longer, though a page may still have them.
	Cut    times                `json:"cut"`
	Groups map[uint64]*coverage `json:"groups,omitempty"`
}

// times has one for the rows of the history, and one for events.
type times [logKinds]event.Time

var noTimes = times{event.NoTime, event.NoTime}

// coverage is what a group has had.
type coverage struct {
	// Lacks is the latest times of those that it has not counted.
	Lacks times `json:"lacks"`
	// Next is what it is to be filled with next, or nil once it has had all that was kept.
	Next *cursor `json:"next,omitempty"`
}

func loadLedger(local *state.Local, piece []byte, key []string) (l ledger, err error) {
	stored := local.Get(piece)
	if stored == nil {
		return ledger{piece: piece, Version: formatVersion, Key: key, HistoryEnd: event.NoTime, Lost: noTimes, Cut: noTimes}, nil
	}
	err = json.Unmarshal(stored, &l)
	if newer := wire.CheckVersion("its state", l.Version, formatVersion); newer != nil {
		return l, newer
	}
	if err != nil {
		return l, fmt.Errorf("its state is damaged; start it afresh with --reset: %w", err)
	}
	if !slices.Equal(l.Key, key) {
		return l, fmt.Errorf("its state is kept by the key %v, and not by %v; put that back, or start it afresh with --reset", l.Key, key)
	}
	l.piece = piece
	return l, nil
}

func (l *ledger) save(local *state.Local) {
	stored, _ := json.Marshal(l) // numbers always encode
	if !slices.Equal(stored, local.Get(l.piece)) {
		local.Set(l.piece, stored)
	}
}

// follow keeps the coverage of these groups alone. New ones are to be filled from the start.
func (l *ledger) follow(groups []uint64) {
	earlier := l.Groups
	l.Groups = make(map[uint64]*coverage, len(groups))
	for _, number := range groups {
		l.Groups[number] = earlier[number]
		if earlier[number] == nil {
			l.Groups[number] = &coverage{Lacks: l.Lost, Next: new(cursor)}
		}
	}
}

// settleUnknown is told when the events that went by unseen had ended.
func (l *ledger) settleUnknown(end event.Time) {
	l.Lost[eventLog] = end
	for _, c := range l.Groups {
		if c.Lacks[eventLog] == unknown {
			c.Lacks[eventLog] = end
		}
	}
}

// latestLack returns the latest time of anything that some group lacks.
func (l *ledger) latestLack() event.Time {
	latest := event.NoTime
	for _, c := range l.Groups {
		latest = max(latest, c.Lacks[rowLog], c.Lacks[eventLog])
	}
	return latest
}

// lacks reports whether a window spans a time that its group has had from neither the history
// nor the stream, which started at start.
func (l *ledger) lacks(w features.Window, start event.Time) bool {
	spans := func(after, upTo event.Time) bool { return after < upTo && w.After < upTo && after < w.UpTo }
	lacks := l.Groups[w.Group].Lacks
	hasGap := l.HistoryEnd > event.MinTime && start > l.HistoryEnd.Add(w.MaxGap)
	return spans(event.NoTime, lacks[rowLog]) || spans(l.HistoryEnd, lacks[eventLog]) || hasGap && spans(l.HistoryEnd, start)
}
