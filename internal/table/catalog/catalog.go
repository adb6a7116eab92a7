// Package catalog is where steps and tables meet. While a pipeline is built, its
// steps note in a [TableUse] what they need of each table, and the table is loaded
// to suit. While it runs, each batch reads one [Tables].
package catalog

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// Catalog is the tables of a pipeline, numbered as the pipeline lists them.
type Catalog []*TableUse

// TableUse gathers what the steps need of one table, before it is loaded.
type TableUse struct {
	Number     int
	Spec       *config.Table
	Normalize  event.Normalize
	Indexes    []table.Index
	Compilers  []table.Compiler
	HoldsRules bool // or patterns, so no row of a snapshot may replace another
	AsOf       bool // some step reads it by event time
	ByField    bool // some step seeks its rows by a value, which no undecoded binary key equals
}

// KeyIndex is the number of every table's exact index on its key.
const KeyIndex = 0

// New returns the catalog of a resolved pipeline.
func New(p *config.Pipeline) (c Catalog) {
	byName := map[string]event.Normalize{"trim": event.Trim, "lower": event.Lower, "nfc": event.NFC}
	for i := range p.Tables {
		use := &TableUse{Number: i, Spec: &p.Tables[i], Indexes: []table.Index{KeyIndex: {}}}
		use.ByField = use.GoesByMessages() && config.IsLookedUpByField(use.Spec)
		for _, name := range use.Spec.Normalize {
			use.Normalize |= byName[name]
		}
		c = append(c, use)
	}
	return c
}

// Find returns the named table, which must exist.
func (c Catalog) Find(name string) *TableUse {
	return c[slices.IndexFunc(c, func(t *TableUse) bool { return t.Spec.Name == name })]
}

// Index has the table build an index, and returns its number.
func (t *TableUse) Index(index table.Index) int {
	if slices.Equal(index.Columns, t.Spec.Key) {
		index.Columns = nil
	}
	number := slices.IndexFunc(t.Indexes, func(have table.Index) bool {
		return have.Match == index.Match && slices.Equal(have.Columns, index.Columns)
	})
	if number < 0 {
		number = len(t.Indexes)
		t.Indexes = append(t.Indexes, index)
	}
	return number
}
