package rulebook

import (
	"fmt"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
)

// Edition is all the rules of a table at one moment.
type Edition[R, I any] struct {
	// Rules are those that are enabled: by falling priority, and then by id.
	Rules []*Rule[R]
	Index I

	book    *Book[R, I]
	lender  *Edition[R, I] // nil unless it is borrowed
	all     []entry[R]
	byText  map[xxh3.Uint128]int32 // places in all
	tallies []*tally               // of Rules
	version string
	bytes   int64
}

// tally counts what became of the rules that have had one id.
type tally struct {
	hits   int64 // guarded by the book's counting
	errors faults
}

type faults struct {
	count atomic.Int64
	last  atomic.Pointer[error]
}

func (f *faults) add(err error) {
	f.last.Store(&err)
	f.count.Add(1)
}

func (f *faults) read() (count int64, last string) {
	count = f.count.Load()
	if count > 0 {
		last = (*f.last.Load()).Error()
	}
	return count, last
}

// newEdition takes all the rules, in order.
func newEdition[R, I any](b *Book[R, I], all []entry[R], bytes int64) *Edition[R, I] {
	e := &Edition[R, I]{
		book: b, all: all, bytes: bytes, byText: make(map[xxh3.Uint128]int32, len(all)),
		Rules: make([]*Rule[R], 0, len(all)), tallies: make([]*tally, 0, len(all)),
	}
	version := xxh3.New()
	for at, each := range all {
		digest := each.digest.Bytes()
		_, _ = version.Write(digest[:]) // a hash does not fail
		e.byText[each.text] = int32(at)
		if each.enabled {
			e.Rules = append(e.Rules, each.Rule)
			e.tallies = append(e.tallies, each.counts)
		}
	}
	e.version, e.Index = fmt.Sprintf("%016x", version.Sum64()), b.kind.Index(e.Rules)
	return e
}

// entriesOf gives new rules the tallies that their ids have in e, or else fresh ones.
func (e *Edition[R, I]) entriesOf(rules []*Rule[R]) []entry[R] {
	byID := make(map[string]*tally, len(rules))
	for _, rule := range rules {
		byID[rule.ID] = new(tally)
	}
	for _, each := range e.all {
		if byID[each.ID] != nil {
			byID[each.ID] = each.counts
		}
	}
	entries := make([]entry[R], len(rules))
	for i, rule := range rules {
		entries[i] = entry[R]{rule, byID[rule.ID]}
	}
	return entries
}

// Meanings returns, by each id as it is written, a digest of what its rules mean.
func (e *Edition[R, I]) Meanings() map[string]string {
	meanings := make(map[string]string, len(e.all))
	for _, each := range e.all {
		digest := each.digest.Bytes()
		meanings[string(event.Text(each.JSON))] += string(digest[:])
	}
	return meanings
}

// Bytes implements table.Compiled.
func (e *Edition[R, I]) Bytes() int64 { return e.bytes }

// Adopt implements table.Compiled.
func (e *Edition[R, I]) Adopt() { e.book.latest.Store(e) }

// CountHits counts one hit for each mention of one of Rules. It takes many at once since
// all cores write the same tallies: plain additions wait for them together, atomic ones in turn.
func (e *Edition[R, I]) CountHits(rules []int32) {
	e.book.counting.Lock()
	defer e.book.counting.Unlock()
	for _, rule := range rules {
		e.tallies[rule].hits++
	}
}

func (b *Book[R, I]) hitsOf(counts *tally) int64 {
	b.counting.Lock()
	defer b.counting.Unlock()
	return counts.hits
}

// Count counts the events that met the step, and those of them for which a rule fired.
func (b *Book[R, I]) Count(events, matched int) {
	b.events.Add(int64(events))
	b.matched.Add(int64(matched))
}

// Report implements operator.Reporter.
func (b *Book[R, I]) Report(summary *report.Summary) {
	e := b.Latest()
	set := report.RuleSet{
		Step: b.step, Table: b.table.Spec.Name, Version: e.version, Matched: b.matched.Load(), Events: b.events.Load(),
		Rules: make([]report.Rule, 0, len(e.all)),
	}
	set.Refused, set.LastRefusal = b.refusals.read()
	reported := make(map[*tally]bool, len(e.all))
	for _, each := range e.all {
		if !reported[each.counts] {
			figures := report.Rule{ID: each.ID, Hits: b.hitsOf(each.counts)}
			figures.Errors, figures.LastError = each.counts.errors.read()
			if b.kind.Remembers != nil {
				figures.Remembers = b.kind.Remembers(&each.Compiled)
			}
			set.Rules = append(set.Rules, figures)
			reported[each.counts] = true
		}
	}
	summary.RuleSets = append(summary.RuleSets, set)
}
