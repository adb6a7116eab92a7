package rulebook

// borrow returns the edition of another book with tallies of its own, so that a
// trial against a running pipeline's tables leaves that pipeline's figures alone.
func (b *Book[R, I]) borrow(lender *Edition[R, I]) *Edition[R, I] {
	if latest := b.Latest(); latest.lender == lender {
		return latest
	}
	e := *lender
	own := make(map[*tally]*tally, len(lender.all))
	e.book = b
	e.lender = lender
	e.all = nil
	e.tallies = nil
	for _, each := range lender.all {
		if own[each.counts] == nil {
			own[each.counts] = new(tally)
		}
		e.all = append(e.all, entry[R]{each.Rule, own[each.counts]})
	}
	for _, counts := range lender.tallies {
		e.tallies = append(e.tallies, own[counts])
	}
	e.Adopt()
	return &e
}
