package sequence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

// A definition is a pattern as it was written.
type definition struct {
	ID     json.RawMessage `json:",omitempty"` // only in a table
	Within time.Duration
	Match  []config.SequenceItem
}

// text returns the stored form, which must not change: state is filed under its digest.
func (d definition) text() []byte {
	type storedItem struct {
		Name, When, Not string `json:",omitempty"`
		Times, Min, Max int    `json:",omitempty"`
		Next            bool   `json:",omitempty"`
	}
	stored := struct {
		definition
		Match []storedItem
	}{definition: d}
	for _, it := range d.Match {
		stored.Match = append(stored.Match, storedItem{it.Name, it.When, it.Not, it.Times, it.Min, it.Max, it.Next})
	}
	text, _ := json.Marshal(stored) // plain data always encodes
	return text
}

// A pattern is a compiled definition. Its items are numbered as their lanes are.
type pattern struct {
	definition
	digest uint64
	items  []item
	last   int  // the last item that takes events
	strict bool // an item has next, so every event needs its place
	waits  bool // it ends with a not that holds until within is over
	timed  bool // a condition may read the _time of an earlier item
}

type item struct {
	setting  string // where its condition was written
	field    *event.Path
	quoted   []byte // its name
	min, max int    // both 0 for a not
	isList   bool
	next     bool
	// following is the next item that takes events, or the number of items. Those between are nots.
	following int

	when *expr.Program // nil if any event meets it
	// guard is the part of when that needs no earlier item, or nil. It decides who is in the lane.
	guard *expr.Program
	reads []int // the earlier items that when reads
}

// A laneSet has a bit for each lane.
type laneSet uint32

func (s laneSet) has(lane int) bool { return s>>lane&1 != 0 }

func (s laneSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint32(s); rest != 0 && yield(bits.TrailingZeros32(rest)); {
			rest &= rest - 1
		}
	}
}

// compile takes a definition that config.CheckPattern accepts. Its error is a *config.SettingError.
func compile(d definition, layout *event.Layout) (pattern, error) {
	p := pattern{definition: d, digest: xxh3.Hash(d.text())}
	for i, written := range d.Match {
		it := newItem(i, written, layout)
		if err := it.compile(written.When+written.Not, d.Match[:i], layout); err != nil {
			return p, &config.SettingError{Setting: it.setting, Err: err}
		}
		if err := p.checkLists(&it); err != nil {
			return p, &config.SettingError{Setting: it.setting, Err: err}
		}
		p.items = append(p.items, it)
		p.timed = p.timed || it.reads != nil && strings.Contains(written.When+written.Not, timeField)
		p.strict = p.strict || it.next
		if it.max > 0 {
			p.last = i
		}
		p.waits = it.max == 0 && (p.waits || !it.next)
	}
	following := len(p.items)
	for i := range slices.Backward(p.items) {
		p.items[i].following = following
		if p.items[i].max > 0 {
			following = i
		}
	}
	return p, nil
}

func newItem(index int, written config.SequenceItem, layout *event.Layout) item {
	if written.Not != "" {
		return item{setting: fmt.Sprintf("match[%d].not", index), next: written.Next}
	}
	it := item{setting: fmt.Sprintf("match[%d].when", index), next: written.Next, min: 1, max: 1}
	it.field = layout.Field(written.Name)
	it.quoted = event.AppendString(nil, written.Name)
	it.isList = written.Times+written.Min+written.Max > 0
	if it.isList {
		it.min = cmp.Or(written.Times, written.Min, 1)
		it.max = cmp.Or(written.Times, written.Max, config.MaxItemEvents)
	}
	return it
}

func (it *item) compile(condition string, earlier []config.SequenceItem, layout *event.Layout) (err error) {
	if condition == "" {
		return nil
	}
	it.when, err = expr.Compile(condition, layout)
	if err != nil {
		return err
	}
	var unknown []string
	for i, other := range earlier {
		if other.Name != "" && slices.Contains(it.when.Fields(), other.Name) {
			it.reads = append(it.reads, i)
			unknown = append(unknown, other.Name)
		}
	}
	if unknown == nil {
		it.guard = it.when
		return it.when.CheckCondition()
	}
	it.guard, err = expr.CompileWithout(condition, layout, unknown)
	return err
}

// checkLists refuses a condition that takes an earlier item's list for one event, or its
// one event for a list. It would read null, and so hold for all events or for none.
func (p *pattern) checkLists(it *item) error {
	for _, earlier := range it.reads {
		name := p.Match[earlier].Name
		isList := p.items[earlier].isList
		written := p.Match[len(p.items)]
		for _, r := range it.when.References() {
			if r.Table != "" || len(r.Path) == 1 || r.Path[0] != name {
				continue
			}
			part := r.Path[1]
			switch {
			case isList && !isElement(part):
				return fmt.Errorf("%s is a list of events, since it has times, min or max; write %[1]s[0].%[2]s for the first, or %[1]s[-1].%[2]s for the last", name, part)
			// In quotes, digits are the name of a field.
			case !isList && (part == expr.EachElement || isElement(part) && strings.Contains(written.When+written.Not, name+"["+part+"]")):
				return fmt.Errorf("%s is one event and no list, since it has no times, min or max; write %[1]s.FIELD", name)
			}
		}
	}
	return nil
}

// isElement reports whether a part of a path can stand for an element of a list.
func isElement(part string) bool {
	return part == expr.EachElement || strings.Trim(part, "0123456789") == ""
}

// lanesOf returns the lanes that an event belongs in. One whose guard fails is not among them.
func (p *pattern) lanesOf(e *event.Event, lookup expr.Lookup) (lanes laneSet, failure error) {
	if p.strict {
		lanes = 1 << everyLane
	}
	for i := range p.items {
		it := &p.items[i]
		if it.guard == nil {
			lanes |= 1 << i
			continue
		}
		holds, err := it.guard.Bool(e, lookup)
		if holds {
			lanes |= 1 << i
		} else if err != nil && failure == nil {
			failure = fmt.Errorf("%s: %w", it.setting, err)
		}
	}
	return lanes, failure
}

// lanes returns all that the pattern has for events.
func (p *pattern) lanes() laneSet {
	lanes := laneSet(1)<<len(p.items) - 1
	if p.strict {
		lanes |= 1 << everyLane
	}
	return lanes
}

// deadline returns the first time that is too late for a match with this start.
func (p *pattern) deadline(start event.Time) event.Time {
	return min(start.Add(p.Within), event.MaxTime-1)
}

// firstStart returns the first place from which a match can reach a time.
func (p *pattern) firstStart(at event.Time) place { return place{at: at.Add(1 - p.Within)} }

// A patternSet is the patterns that are in force together.
type patternSet struct {
	patterns []*pattern
	longest  time.Duration // within
}

func newPatternSet(patterns []*pattern) *patternSet {
	set := &patternSet{patterns: patterns}
	for _, p := range patterns {
		set.longest = max(set.longest, p.Within)
	}
	return set
}

func isFatal(err error) bool {
	_, fatal := errors.AsType[*event.FatalError](err)
	return fatal
}
