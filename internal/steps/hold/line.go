package hold

import (
	"encoding/binary"
	"errors"

	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// A key's state, in the state's format 1, is
//
//	'l'             its line: three numbers of 8 bytes, as in the struct
//	'p' number(8)   a parked event, as event.AppendStored writes it
const (
	parkedPrefix = 'p'
	lineBytes    = 3 * 8
)

var (
	linePiece = []byte{'l'}

	errDamaged = errors.New("the parked events of a key are damaged; restore the state from a copy")
)

// line is the parked events of one key, which are numbered from first up to end.
type line struct{ first, end, bytes uint64 }

func loadLine(space *state.Space, key []byte) (l line, err error) {
	stored := space.Get(key, linePiece)
	if stored == nil {
		return l, nil
	}
	if len(stored) != lineBytes {
		return l, errDamaged
	}
	return line{binary.BigEndian.Uint64(stored), binary.BigEndian.Uint64(stored[8:]), binary.BigEndian.Uint64(stored[16:])}, nil
}

func (l line) len() int64 { return int64(l.end - l.first) }

func (l line) save(space *state.Space, key []byte) {
	if l.len() == 0 {
		space.Delete(key, linePiece)
		return
	}
	stored := make([]byte, 0, lineBytes)
	for _, number := range [...]uint64{l.first, l.end, l.bytes} {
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
