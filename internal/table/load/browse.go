package load

import (
	"iter"

	"example.com/garnish/internal/table"
)

// Browse returns a table's present rows and their number, or nil if it does not
// hold them. It may be called from any goroutine.
func (f *Feed) Browse() (rows iter.Seq2[table.Row, error], count int64) {
	if k, ok := f.loader.(interface{ ownTable() *table.Table }); ok {
		return k.ownTable().Rows(), k.ownTable().Stats().Rows
	}
	return nil, 0
}

func (s *stored) ownTable() *table.Table { return s.table }
