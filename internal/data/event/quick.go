package event

// This file is the scanner's fast lane. Vector code takes what nearly all data is
// made of: any values, under short ASCII names, with no space but after commas and
// colons. It declines each top-level member that has anything else in it, or that
// fills a slot twice. That member goes to the portable functions of scan.go, which
// also explain errors.

// slack is how far past a record's end the vector code may read. What it finds
// there never counts, since a member must end within the record.
const slack = 40

// maxCopiedBytes is the largest record that is copied for the sake of its slack.
const maxCopiedBytes = 8 << 10

//nolint:unused // The assembly uses them.
const (
	// maxGuesses is how many members of a record have a guess of their own.
	maxGuesses = 128
	// maxLevels is how deep the vector code goes, the record itself included.
	maxLevels = 16
	// steadyRun is how many values in a row must have one size before it is guessed.
	steadyRun = 64
	// inArray is the scope of an array's elements, which count as members with no name.
	inArray = -3
)

// memberRun is the memory of scanMembers.
//
//nolint:unused // The assembly uses it.
type memberRun struct {
	// guesses are in the order of the text. The last is never made, so the scan
	// finds that it has run out where it would have to learn.
	guesses [maxGuesses + 1]nameGuess
	levels  [maxLevels]level
	resume  int // the offset in guesses at which the next call starts
}

// nameGuess is the name that the last record had in one place. Most records have
// the same, which one comparison then checks and looks up. The zero value leads
// to no valid value, so it needs no mark.
//
//nolint:unused // The assembly uses it.
type nameGuess struct {
	text   [32]byte // from after the comma
	beyond uint32   // a bit for each byte of text past length
	scope  int32
	length uint32 // up to and including the colon
	slot   int32
	bit    uint64 // the slot's in Event.verbatim, or 0

	// inner is the offset from this guess to the furthest that its value has used.
	// The next member's comes after that one, however little this value holds.
	inner int32

	// Where values have long had one size, the scan goes on to the next member as if
	// this one had it too, and does not wait to find its end.
	size  uint16 // of the last value, but for its high bits
	doubt uint16 // how many more must have that size first
}

// level is an object or an array that is open. Its addresses mean nothing after
// the call that wrote them.
//
//nolint:unused // The assembly uses it.
type level struct {
	// discard takes the values that have no slot, which spares a branch that names
	// in no steady order would mislead. It must be first.
	discard [3]uintptr

	// match is all ones. With scope it makes one word, which a guess's beyond and
	// scope complete if the guess is right.
	match  uint32
	scope  int32 // of its members: noSlot if it has no slot itself
	closer byte

	// These keep a member's state while the next level scans its value.
	member, value, guess uintptr
	slot                 int64
}

// scanQuickly indexes text and reports whether it is a valid object with no
// space around it. At least slack bytes must be readable after it.
func (e *Event) scanQuickly(text []byte) bool {
	names := &e.batch.layout.short
	run := &e.batch.run
	last := len(text) - 1
	if last < 1 || text[0] != '{' || text[last] != '}' {
		return false
	}
	e.raw, run.resume = text[:last+1:last+1], 0
	for i := 1; ; i++ {
		i = scanMembers(e, i, names, run)
		if i > last {
			return true
		}
		i = scanMember(text, skipSpace(text, i), 0, e, outermost)
		if i < 0 {
			return false
		}
		i = skipSpace(text, i)
		if i >= last || text[i] != ',' {
			return i == last
		}
	}
}
