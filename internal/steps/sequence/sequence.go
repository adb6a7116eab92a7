// Package sequence is the step that replaces a key's events by the matches of patterns.
//
// Of matches that overlap, the one that starts first wins. So a key needs only one partial
// match at a time: that of its first start that is not yet decided. The events that items
// may take are stored in order of time, in a lane for each item, and an attempt seeks from
// one to the next (attempt.go). A cursor moves over the starts (scan.go). A late event
// moves it back, and the matches that it then passes are compared with those emitted.
package sequence

import (
	"encoding/binary"
	"sync/atomic"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/keyclock"
	"example.com/garnish/internal/task/operator"
)

// Step is a compiled sequence step.
type Step struct {
	keyclock.Key
	*report.Counters
	name     string
	settings *config.Sequence
	env      *operator.Env

	fixed *patternSet                          // nil if the patterns are in a table
	book  *rulebook.Book[pattern, *patternSet] // nil if they are not
	names names

	keyPaths []*event.Path // of the key's fields in a result
	deleted  *event.Path
	revised  bool              // an earlier step may retract events
	reviser  *operator.Reviser // nil if no match can be taken back

	late                        *operator.LatePolicy
	keyless, matches, withdrawn *atomic.Int64
}

// New compiles the step that messages call name.
func New(name string, settings *config.Sequence, env *operator.Env) (operator.Step, error) {
	s := &Step{Key: keyclock.NewKey(env, settings.Key), Counters: report.NewCounters(name), name: name, settings: settings, env: env}
	for _, field := range settings.Key {
		s.keyPaths = append(s.keyPaths, event.ParsePath(field))
	}
	s.deleted = env.Layout.Path(config.Deleted)
	s.revised = env.AskForRetractions()
	if s.revised || env.HasLateEvents() || env.ResumesAfterEnd() {
		s.reviser = env.NewReviser()
	}
	s.late = env.NewLatePolicy(s.Counters)
	s.keyless = s.Counter(report.NoKey)
	s.matches = s.Counter("matches")
	s.withdrawn = s.Counter("withdrawn")
	if settings.Table != "" {
		s.book = rulebook.New(name, env.Table(settings.Table), env, s.rowKind())
		return s, nil
	}
	only, err := compile(definition{Within: settings.Within, Match: settings.Match}, env.Layout)
	if err != nil {
		return nil, err
	}
	s.fixed = newPatternSet([]*pattern{&only})
	return s, nil
}

// UsesEventTime implements operator.Stateful.
func (*Step) UsesEventTime() bool { return true }

// Report implements operator.Reporter.
func (s *Step) Report(summary *report.Summary) {
	s.Counters.Report(summary)
	if s.book != nil {
		s.book.Report(summary)
	}
}

func (s *Step) patternsIn(tables *catalog.Tables) *patternSet {
	if s.book == nil {
		return s.fixed
	}
	return s.book.In(tables).Index
}

// Apply implements operator.Step. The Note of an event that it holds has its key, after
// its length, and then the event's lanes in each pattern.
func (s *Step) Apply(tables *catalog.Tables, events []*event.Event) {
	patterns := s.patternsIn(tables).patterns
	var key, note []byte
	for _, e := range events {
		var hasKey bool
		key, hasKey = s.AppendKey(key[:0], e)
		if !hasKey && e.Change == event.Insert {
			s.keyless.Add(1)
		}
		if !hasKey || e.Change == event.Provisional {
			e.Fate = event.Dropped
			continue
		}
		e.Fate = event.Held
		note = event.AppendSized(note[:0], key)
		for i, p := range patterns {
			lanes, err := p.lanesOf(e, tables.Lookup)
			if err != nil {
				s.blame(tables, i, e, err)
			}
			note = binary.LittleEndian.AppendUint32(note, uint32(lanes))
		}
		e.Note = e.Arena().Copy(note)
	}
	if s.book != nil {
		s.book.Count(len(events), 0)
	}
}

// blame deals with an event on which a pattern has failed. One from a table may have come
// while the pipeline was running, so it must stop neither the run nor the other patterns.
func (s *Step) blame(tables *catalog.Tables, pattern int, e *event.Event, err error) {
	if s.book == nil || isFatal(err) {
		e.Fail(err)
		return
	}
	edition := s.book.In(tables)
	err = edition.Failed(int32(pattern), e.Place, err)
	s.env.Warner.Warnf(s.name+" "+edition.Rules[pattern].ID, "%s: %v; the pattern goes on without such events, and the summary counts them", e.Place, err)
}
