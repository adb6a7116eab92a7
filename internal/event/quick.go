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

// memberRun is the argument and the result of scanPlainMembers.
type memberRun struct {
	count int
	found [32]foundMember // found[:count] are the members that the layout names
}

type foundMember struct {
	start, end uint32 // of the value
	slot       uint32
	verbatim   uint32 // 1 if the value spells its own key
}

// scanQuickly indexes text and reports whether it is a valid object with no
// space around it. At least slack bytes must be readable after it.
func (e *Event) scanQuickly(text []byte) bool {
	layout, run, last := e.batch.layout, &e.batch.run, len(text)-1
	if last < 1 || last >= 1<<31 || text[0] != '{' || text[last] != '}' {
		return false
	}
	var verbatim uint64
	for i := 1; ; i++ {
		i = scanPlainMembers(&text[0], i, last, &layout.short, run)
		for k := range run.count {
			found := &run.found[k]
			e.values[found.slot] = text[found.start:found.end:found.end]
			verbatim = verbatim&^(1<<found.slot) | uint64(found.verbatim)<<found.slot
		}
		if i > last {
			break
		}
		slot, start, end := scanMember(text, skipSpace(text, i), 0, layout)
		if end < 0 {
			return false
		}
		if slot != noSlot {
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
