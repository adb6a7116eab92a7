package rulebook

// borrow returns the edition of another book with tallies of its own, so that a
// trial against a running pipeline's tables leaves that pipeline's figures alone.
func (b *Book[R, I]) borrow(lender *Edition[R, I]) *Edition[R, I] {
	if latest := b.Latest(); latest.lender == lender {
		return latest
	}
	e := *lender
	e.book, e.lender, e.tallies, e.byID = b, lender, nil, make(map[string]*tally, len(lender.byID))
	for id := range lender.byID {
		e.byID[id] = new(tally)
	}
	for _, rule := range e.Rules {
		e.tallies = append(e.tallies, e.byID[rule.ID])
	}
	e.Adopt()
	return &e
}
