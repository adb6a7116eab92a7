package hold

import (
	"encoding/binary"
	"errors"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// A key's state, in the state's format 2, is
//
//	'l'             its line: four numbers of 8 bytes, as in the struct; format 1 lacks the last
//	'p' number(8)   a parked event, as event.AppendStored writes it
//
// Queue 'e' has each line that has times, by the earliest.
const (
	earliestQueue = 'e'

	parkedPrefix     = 'p'
	lineBytes        = 4 * 8
	format1LineBytes = 3 * 8
)

var (
	linePiece = []byte{'l'}

	errDamaged = errors.New("the parked events of a key are damaged; restore the state from a copy")
)

// line is the parked events of one key, which are numbered from first up to end.
type line struct {
	first, end, bytes uint64
	// earliest is not after any of their times. It is MaxTime if none has one,
	// and NoTime if the line was stored in format 1.
	earliest event.Time
}

func loadLine(space *state.Space, key []byte) (l line, err error) {
	stored := space.Get(key, linePiece)
	if stored == nil {
		return line{earliest: event.MaxTime}, nil
	}
	if len(stored) != lineBytes && len(stored) != format1LineBytes {
		return l, errDamaged
	}
	l = line{binary.BigEndian.Uint64(stored), binary.BigEndian.Uint64(stored[8:]), binary.BigEndian.Uint64(stored[16:]), event.NoTime}
	if len(stored) == lineBytes {
		l.earliest = event.Time(binary.BigEndian.Uint64(stored[format1LineBytes:]))
	}
	return l, nil
}

// include makes sure that the line's earliest time, and its place in the queue, are not after a time.
func (l *line) include(space *state.Space, key []byte, at event.Time) {
	if at == event.NoTime || at >= l.earliest {
		return
	}
	l.leaveQueue(space, key)
	l.earliest = at
	space.Timers(earliestQueue).Set(at, key, nil, nil)
}

func (l *line) leaveQueue(space *state.Space, key []byte) {
	if l.earliest != event.MaxTime {
		space.Timers(earliestQueue).Delete(l.earliest, key, nil)
	}
}

// upgradeLines gives the lines of format 1 their earliest times.
func upgradeLines(space *state.Space) error {
	for key := range space.Keys() {
		l, err := loadLine(space, key)
		if err != nil {
			return err
		}
		if l.earliest != event.NoTime {
			continue
		}
		l.earliest = event.MaxTime
		for number := l.first; number < l.end; number++ {
			l.include(space, key, event.StoredTime(space.Get(key, parkedPiece(number))))
		}
		l.save(space, key)
	}
	return nil
}

func (l *line) len() int64 { return int64(l.end - l.first) }

func (l *line) save(space *state.Space, key []byte) {
	if l.len() == 0 {
		space.Delete(key, linePiece)
		l.leaveQueue(space, key)
		return
	}
	stored := make([]byte, 0, lineBytes)
	for _, number := range [...]uint64{l.first, l.end, l.bytes, uint64(l.earliest)} {
		stored = binary.BigEndian.AppendUint64(stored, number)
	}
	space.Set(key, linePiece, stored)
}

func parkedPiece(number uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{parkedPrefix}, number)
}

// countParked counts the events that a hold step has in its state, and their bytes.
func countParked(space *state.Space) (events, bytes int64, err error) {
	for key := range space.Keys() {
		l, err := loadLine(space, key)
		if err != nil {
			return 0, 0, err
		}
		events += l.len()
		bytes += int64(l.bytes)
	}
	return events, bytes, nil
}

// Export lets savepoints count the events that are held.
var Export = operator.Export{CountParked: func(space *state.Space) (int64, error) {
	events, _, err := countParked(space)
	return events, err
}}
