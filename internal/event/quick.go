package event

// This file is the scanner's fast lane, for the members of a record's outermost
// object. Vector code takes runs of what nearly all data is made of: short names
// with plain strings, plain numbers, true, false or null. Each other member goes
// to the portable functions of scan.go, which also explain errors.

// slack is how far past a record's end the vector code may read. What it finds
// there never counts, since a member must end within the record.
const slack = 40

// mostCopied is the largest record that is copied for the sake of its slack.
const mostCopied = 8 << 10

// mostGuesses is how many members of a record have a guess of their own.
const mostGuesses = 64

// steadyRun is how many values in a row must have one size before it is guessed.
const steadyRun = 64 //nolint:unused // The assembly uses it.

// memberRun is what scanPlainMembers keeps from one call to the next.
type memberRun struct {
	guesses [mostGuesses]nameGuess //nolint:unused // The assembly uses it.
	taken   int                    // the next guess
}

// nameGuess is the name that the last record had in one place. Most records have
// the same, which one comparison then checks and looks up. The zero value leads
// to no valid value, so it needs no mark.
//
//nolint:unused // The assembly uses it.
type nameGuess struct {
	text   [32]byte // from after the comma
	length int      // up to and including the colon
	place  int      // the offset of the name's slot in Event.values, negative if it has none
	bit    uint64   // the slot's in Event.verbatim, or 0
	beyond uint32   // a bit for each byte of text past length

	// Where values have long had one size, the scan goes on to the next member as if
	// this one had it too, and does not wait to find its end.
	size  uint16 // of the last value, but for its high bits
	doubt uint16 // how many more must have that size first
}

// scanQuickly indexes text and reports whether it is a valid object with no
// space around it. At least slack bytes must be readable after it.
func (e *Event) scanQuickly(text []byte) bool {
	layout, run, last := e.batch.layout, &e.batch.run, len(text)-1
	if last < 1 || text[0] != '{' || text[last] != '}' {
		return false
	}
	e.raw, e.verbatim, run.taken = text[:last+1:last+1], 0, 0
	for i := 1; ; i++ {
		if i = scanPlainMembers(e, i, &layout.short, run); i > last {
			return true
		}
		slot, start, end := scanMember(text, skipSpace(text, i), 0, layout)
		if end < 0 {
			return false
		}
		if run.taken = (run.taken + 1) % mostGuesses; slot != noSlot {
			e.values[slot] = text[start:end:end]
			e.verbatim &^= 1 << uint(slot)
		}
		if i = skipSpace(text, end); i >= last || text[i] != ',' {
			return i == last
		}
	}
}
