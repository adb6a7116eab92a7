package rulebook

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/report"
)

// Edition is all the rules of a table at one moment.
type Edition[R, I any] struct {
	// Rules are those that are enabled: by falling priority, and then by id.
	Rules []*Rule[R]
	Index I

	book    *Book[R, I]
	lender  *Edition[R, I] // nil unless it is borrowed
	all     []*Rule[R]
	byText  map[xxh3.Uint128]*Rule[R]
	tallies []*tally // of Rules
	byID    map[string]*tally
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
	if count = f.count.Load(); count > 0 {
		last = (*f.last.Load()).Error()
	}
	return count, last
}

// finish takes over the tallies of the last edition.
func (e *Edition[R, I]) finish(last *Edition[R, I]) {
	version := xxh3.New()
	e.byID = make(map[string]*tally, len(e.all))
	for _, rule := range e.all {
		digest := rule.digest.Bytes()
		_, _ = version.Write(digest[:]) // a hash does not fail
		counts := cmp.Or(e.byID[rule.ID], last.byID[rule.ID], new(tally))
		if e.byID[rule.ID] = counts; rule.enabled {
			e.Rules, e.tallies = append(e.Rules, rule), append(e.tallies, counts)
		}
	}
	e.version, e.Index = fmt.Sprintf("%016x", version.Sum64()), e.book.kind.Index(e.Rules)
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

func (e *Edition[R, I]) hitsOf(id string) int64 {
	counts := e.byID[id]
	e.book.counting.Lock()
	defer e.book.counting.Unlock()
	return counts.hits
}

// Failed counts an event on which one of Rules failed, and logs the first.
func (e *Edition[R, I]) Failed(rule int32, at event.Place, err error) {
	e.tallies[rule].errors.add(fmt.Errorf("%s: %w", at, err))
	if b, failed := e.book, e.Rules[rule]; e.lender == nil && !failed.warned.Swap(true) {
		b.warner.Warnf(fmt.Sprint(b.step, failed.digest), "%s: %s %q: %v; such events go on without it, and are counted", at, b.kind.Noun, failed.ID, err)
	}
}

// Count counts the events that met the step, and those of them for which a rule fired.
func (b *Book[R, I]) Count(events, matched int) {
	b.events.Add(int64(events))
	b.matched.Add(int64(matched))
}

// Report implements step.Reporter.
func (b *Book[R, I]) Report(summary *report.Summary) {
	e := b.Latest()
	set := report.RuleSet{
		Step: b.step, Table: b.table.Spec.Name, Version: e.version, Matched: b.matched.Load(), Events: b.events.Load(),
		Rules: make([]report.Rule, 0, len(e.byID)),
	}
	set.Refused, set.LastRefusal = b.refusals.read()
	reported := make(map[string]bool, len(e.byID))
	for _, rule := range e.all {
		if !reported[rule.ID] {
			figures := report.Rule{ID: rule.ID, Hits: e.hitsOf(rule.ID)}
			figures.Errors, figures.LastError = e.byID[rule.ID].errors.read()
			set.Rules, reported[rule.ID] = append(set.Rules, figures), true
		}
	}
	summary.RuleSets = append(summary.RuleSets, set)
}
