package event

// This file decides when an event becomes a draft, and turns it back into text.

const (
	// A draft costs about as much as ten searches of the whole event, and several
	// times its memory. So one is made only after searches have cost well over that.
	maxSearches = 24
	// minEventBytes stands for a draft's fixed cost.
	minEventBytes = 2 << 10
	// rewriteSearches is what an edit that writes an object again counts as.
	rewriteSearches = 6
	// draftMemberBytes is about what a member takes, with its share of the index and of spare room.
	draftMemberBytes = 130
)

// charge counts searches of text, which is the event's or one of its values. When
// they have cost too much it makes a draft, so that using many fields takes linear
// time. The slots stay right until that is edited.
func (e *Event) charge(text []byte, searches int) {
	e.searchedBytes += searches * len(text)
	if e.searchedBytes > maxSearches*max(len(text), len(e.raw), minEventBytes) && e.draft == nil {
		e.makeDraft()
	}
}

func (e *Event) makeDraft() {
	text, added := e.raw, e.added
	if e.replaced != 0 {
		text = e.derivedJSON()
		added = nil
	}
	d := newDraft(text)
	for _, slot := range added {
		label := e.batch.layout.labels[slot]
		d.add(label[1:len(label)-1], e.values[slot])
	}
	d.sizeBytes = e.Size()
	e.draft, e.verbatim = d, 0
	e.batch.draftBytes += len(d.members)*draftMemberBytes + d.sizeBytes // inner drafts follow the size
}

// derivedJSON is JSON for when a value may be being built in the arena.
func (e *Event) derivedJSON() []byte {
	return e.batch.derived.Keep(e.AppendJSON(e.batch.derived.Tail()))
}

// reload is Load for what an event has spelt out, which Set keeps valid and within MaxDepth.
func (e *Event) reload(object []byte) { _ = e.Load(object) }
