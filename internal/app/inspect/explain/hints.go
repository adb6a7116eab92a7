package explain

import (
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/table/near"
)

// Effort is how many rows of a table a search for near keys may read.
type Effort int64

// A run is searched less than a pipeline that is only being tried.
const (
	RunEffort   Effort = 50_000
	TrialEffort Effort = 1_000_000
)

// hinter is a step that can tell the likely causes of its misses.
type hinter interface {
	Hint(tables []near.Table, summary *report.Summary)
}

// AddHints adds the likely causes of misses to a summary. It is for the end of a
// run, while the tables are still open.
func AddHints(summary *report.Summary, p *plan.Plan, tables load.Set, effort Effort) {
	searched := nearTables(p, tables, effort)
	for _, link := range p.Chain.Links {
		if step, ok := link.Step.(hinter); ok {
			step.Hint(searched, summary)
		}
	}
}

func nearTables(p *plan.Plan, tables load.Set, effort Effort) []near.Table {
	pinned := p.Chain.Env.NewTables()
	all := make([]near.Table, len(tables))
	tables.Pin(pinned)
	for i, held := range tables {
		all[i] = near.Table{View: pinned.Views[i], Effort: int64(effort)}
		if held != nil {
			all[i].Rows, all[i].Count = held.Browse()
		}
	}
	return all
}
