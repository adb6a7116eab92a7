package event

// hiddenFields is an event's Hidden and its Message taken apart, as its text is in a draft.
// Nothing edits it, so forks share it.
type hiddenFields struct {
	hidden  *draft // nil if Hidden is
	message *Message
	// headers and key have _headers and the fields of _key, once a path has led into them.
	headers, key draftMember
}

// findHidden returns the value at p in Hidden or else in Message, or nil.
func (e *Event) findHidden(p *Path) []byte {
	if e.Hidden == nil && e.Message == nil {
		return nil
	}
	h := e.takenApart
	if h != nil && !h.isOf(e) {
		h, e.takenApart, e.hiddenSearches = nil, nil, 0
	}
	if h != nil {
		return h.find(e, p)
	}
	e.hiddenSearches++
	if e.hiddenSearches > maxSearches && int(e.hiddenSearches)*e.hiddenBytes() > maxSearches*minEventBytes {
		e.takeHiddenApart()
	}
	if v := p.In(e.Hidden); v != nil || e.Message == nil {
		return v
	}
	return e.findInMessage(p)
}

// hiddenBytes is about what a search of Hidden and Message goes through.
func (e *Event) hiddenBytes() int {
	const headerBytes = 32
	if e.Message == nil {
		return len(e.Hidden)
	}
	return len(e.Hidden) + len(e.Message.Key) + headerBytes*len(e.Message.Headers)
}

func (e *Event) takeHiddenApart() {
	const usualMemberBytes = 16
	e.takenApart = &hiddenFields{message: e.Message}
	if len(e.Hidden) > 0 {
		e.takenApart.hidden = newDraft(e.Hidden)
	}
	e.batch.draftBytes += e.hiddenBytes() / usualMemberBytes * draftMemberBytes
}

// isOf reports whether the event still has the Hidden and the Message that were taken apart.
func (h *hiddenFields) isOf(e *Event) bool {
	if h.hidden == nil {
		return h.message == e.Message && len(e.Hidden) == 0
	}
	return h.message == e.Message && len(e.Hidden) == len(h.hidden.text) && &e.Hidden[0] == &h.hidden.text[0]
}

func (h *hiddenFields) find(e *Event, p *Path) []byte {
	if h.hidden != nil {
		if v := h.hidden.find(p.parts, p.tails); v != nil {
			return v
		}
	}
	var member *draftMember
	switch {
	case e.Message == nil:
		return nil
	case len(p.parts) > 1 && p.parts[0] == HeadersName:
		member = &h.headers
		if !member.exists() {
			member.put(e.Message.HeadersValue(&e.batch.derived))
		}
	case len(p.parts) > 1 && p.parts[0] == KeyName:
		member = &h.key
		if !member.exists() {
			member.put(e.Message.KeyFields(&e.batch.derived))
		}
	default:
		return e.findInMessage(p)
	}
	return member.find(p.parts[1:], p.tails[1:])
}
