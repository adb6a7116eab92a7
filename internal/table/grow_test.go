package table

import "testing"

// loadExpecting commits rows in batches, and returns how often the slots were
// replaced once there were enough rows to believe a hint.
func loadExpecting(t *testing.T, table *Table, keys int, ahead func(loaded int) int64) (growths int) {
	t.Helper()
	const batch = 500
	for loaded := 0; loaded < keys; loaded += batch {
		before, w := table.current.slots, table.Update()
		w.Expect(ahead(loaded + batch))
		commit(t, w, numbered(loaded, loaded+batch)...)
		if table.current.slots != before && loaded >= 1000 {
			growths++
		}
	}
	return growths
}

func TestExpectedRowsSpareTheIndexItsGrowth(t *testing.T) {
	const keys = 100_000
	blind := loadExpecting(t, mustOpen(t, Config{}), keys, func(int) int64 { return 0 })
	table := mustOpen(t, Config{})
	if told := loadExpecting(t, table, keys, func(loaded int) int64 { return int64(keys - loaded) }); told > 2 || told >= blind {
		t.Errorf("the slots grew %d times with a true estimate, and %d times with none", told, blind)
	}
	expect(t, table, "99999", 0, `{"id":99999}`)
}

func TestFalseEstimatesAreBoundedAndGivenBack(t *testing.T) {
	const keys, limit = 40_000, 256 << 20
	budget, tables := NewBudget(limit), make([]*Table, 6)
	excess := func() (bytes int64) {
		for _, table := range tables {
			bytes += max(table.Stats().Bytes-table.current.log.size-4*keys*slotBytes, 0)
		}
		return bytes
	}
	for i := range tables {
		tables[i] = mustOpen(t, Config{Budget: budget})
		loadExpecting(t, tables[i], keys, func(int) int64 { return 1 << 50 })
	}
	if staked := excess(); staked == 0 || staked > limit/8 {
		t.Errorf("%d bytes are staked", staked)
	}
	for _, table := range tables {
		commit(t, table.Update(), numbered(0, 1)...) // changes no row
		expect(t, table, "39999", 0, `{"id":39999}`)
	}
	if kept := excess(); kept != 0 {
		t.Errorf("%d bytes are still staked", kept)
	}
	if stake := NewBudget(1 << 40).speculativeBytes(); stake != 32<<20 {
		t.Errorf("a vast budget stakes %d bytes", stake)
	}
}
