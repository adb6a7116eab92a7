package process

import (
	"bytes"
	"encoding/binary"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/process/host"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// A step's part of the state's format 2. The pieces of a key, and of the task, are:
//
//	'v' name 00              a single value
//	kind name 00             the head of a list or a map: its count and next number, 8 bytes each
//	kind name 00 ':' subkey   an element; its subkey is a text, or a number in 8 bytes
//
// A value is JSON, after 00 and the time of its expiry if it has one. A key also has:
//
//	'E'                      what the handler for expiry last emitted, as a host.Result
//	'X' expiry(8) piece      an element that the watermark has expired, and a late event may need
//	FE piece                 what a call has written while the key is being cleared
//
// The task also has:
//
//	'H'                      0 while the history is being loaded, and 1 once it has been
//	'L'                      the greatest time of any event
//	'R' table 00 key         a row as the step last saw it
//	'S' name 00 payload      a sweep's cursor; see cursor.go
//
// A timer's tag is 't' and its name, and its payload a count of overtime and then
// JSON. The tag 'x' and a piece is for that piece's expiry. Queue 'P' has the
// timers of the wall clock, and 'V' those that wait for revisions to be emitted.
// 'C' has the keys that are being cleared, each with the fields of a clearing. The
// others are the keyclock.Clock's. Format 1 had timers in place of all cleanups.
const (
	endOfName   = 0
	elementMark = ':'
	expiryMark  = 0
	numberBytes = 8

	shelfPiece = 'X'
	rowPiece   = 'R'
	sweepPiece = 'S'
	stagedMark = keyclock.Reserved - 1

	timerTag      = 't'
	expiryTag     = 'x'
	wallQueue     = 'P'
	revisionQueue = 'V'
	clearingQueue = 'C'
)

var (
	latestPiece       = []byte{'L'}
	expiryResultPiece = []byte{'E'}

	historyPiece   = []byte{'H'}
	historyLoading = []byte{0}
	historyLoaded  = []byte{1}
)

func pieceOf(kind byte, name string) []byte { return append(append([]byte{kind}, name...), endOfName) }

// cutExpiry takes a stored value apart. One that never expires has MaxTime.
func cutExpiry(stored []byte) (expiry event.Time, value []byte) {
	if len(stored) > numberBytes && stored[0] == expiryMark {
		return wire.ReadOrdered[event.Time](stored[1:]), stored[1+numberBytes:]
	}
	return event.MaxTime, stored
}

// cutPiece takes a piece apart. What it calls head is all of a single value's piece.
func cutPiece(piece []byte) (head, subkey []byte, isElement bool) {
	end := bytes.IndexByte(piece, endOfName) + 1
	if end == 0 || end == len(piece) {
		return piece, nil, false
	}
	return piece[:end], piece[end+1:], true
}

// A head counts the elements of a list or a map. There is none if they are none.
type head struct{ count, next int64 }

func readHead(stored []byte) head {
	if len(stored) != 2*numberBytes {
		return head{}
	}
	return head{int64(binary.BigEndian.Uint64(stored)), int64(binary.BigEndian.Uint64(stored[numberBytes:]))}
}

func (h head) appendTo(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(h.count)), uint64(h.next))
}

// Export has a list or a map come whole from one task, or its count would be wrong.
var Export = operator.Export{GroupOf: collectionOf}

// collectionOf returns the piece that stands for all of the list or map that a piece is
// an element of. Any other piece stands for itself.
func collectionOf(piece []byte) []byte {
	head, _, isElement := cutPiece(piece)
	if !isElement || piece[len(head)] != elementMark {
		return piece
	}
	switch host.Kind(head[0]) {
	case host.List, host.TextMap, host.NumberMap:
		return head
	}
	return piece
}
