package state

// Unorder spares later changes the cost of keeping the space's cached pieces in
// order, until they are next read so. It is for a step that does that only once.
func (sp *Space) Unorder() { sp.keyed.order = nil }
