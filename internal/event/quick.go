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

// memberRun is the argument and the result of scanPlainMembers.
type memberRun struct {
	guesses [mostGuesses]nameGuess //nolint:unused // The assembly uses it.
	taken   int                    // the next guess
	count   int
	found   [mostGuesses]foundMember // found[:count] are the members that the layout names
}

// nameGuess is the name that the last record had in one place. Most records have
// the same, which one comparison then checks and looks up. The zero value leads
// to no valid value, so it needs no mark.
//
//nolint:unused // The assembly uses it.
type nameGuess struct {
	text   [32]byte // from after the comma
	length int      // up to and including the colon
	step   int      // the size of a result, or 0 if the name has no slot
	beyond uint32   // a bit for each byte of text past length
	slot   uint32
	_      [8]byte
}

type foundMember struct {
	start, end uint32 // of the value
	slot       uint32
	verbatim   uint32 // 1 if the value spells its own key
}

// index puts what was found into values, and returns verbatim with their bits.
func (run *memberRun) index(text []byte, values [][]byte, verbatim uint64) uint64 {
	for _, found := range run.found[:run.count] {
		values[found.slot] = text[found.start:found.end:found.end]
		if found.slot < 64 {
			verbatim = verbatim&^(1<<found.slot) | uint64(found.verbatim)<<found.slot
		}
	}
	return verbatim
}

// scanQuickly indexes text and reports whether it is a valid object with no
// space around it. At least slack bytes must be readable after it.
func (e *Event) scanQuickly(text []byte) bool {
	layout, run, last := e.batch.layout, &e.batch.run, len(text)-1
	if last < 1 || last >= 1<<31 || text[0] != '{' || text[last] != '}' {
		return false
	}
	var verbatim uint64
	run.taken = 0
	for i := 1; ; i++ {
		i = scanPlainMembers(&text[0], i, last, &layout.short, run)
		verbatim = run.index(text, e.values, verbatim)
		if i > last {
			break
		}
		slot, start, end := scanMember(text, skipSpace(text, i), 0, layout)
		if end < 0 {
			return false
		}
		if run.taken = (run.taken + 1) % mostGuesses; slot != noSlot {
			e.values[slot] = text[start:end:end]
			verbatim &^= 1 << uint(slot)
		}
		if i = skipSpace(text, end); i == last {
			break
		} else if i > last || text[i] != ',' {
			return false
		}
	}
	e.verbatim = verbatim
	return true
}
