package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// MaxSequenceItems is the most items that a pattern may have.
	MaxSequenceItems = 30
	// MaxItemEvents is the most events that one item may take.
	MaxItemEvents = 1000
	// SequenceID is the field of a match that says which pattern of a table it is of.
	SequenceID = "sequence"
)

type sequenceStep Sequence

func (s *sequenceStep) identity() []string {
	if s.Table != "" {
		return []string{s.Table, strings.Join(s.Key, ",")}
	}
	return []string{strings.Join(s.Key, ",")}
}

func (*sequenceStep) hasState(*checker) bool { return true }

func (s *sequenceStep) check(c *checker, at string, step *Step) {
	c.needClock(at, "sequence", step)
	if s.Table != "" {
		c.refuse(at, s, "cannot go with table, whose rows each have their own", "match", "within")
		c.wholeTable(at+".table", s.Table, "patterns")
		return
	}
	if c.hasUnread(at) {
		return
	}
	CheckPattern((*Sequence)(s), s.Match, s.Within, func(setting, problem string) {
		if !c.hasUnread(at + "." + strings.Split(setting, ".")[0]) {
			c.reportf(at+"."+setting, "%s", problem)
		}
	})
}

// CheckPattern reports what is wrong with a pattern of a step, apart from its expressions.
func CheckPattern(s *Sequence, items []SequenceItem, within time.Duration, report func(setting, problem string)) {
	switch {
	case len(items) == 0:
		report("match", "a pattern needs match: a list of items such as {name: big, when: amount > 500}")
	case len(items) > MaxSequenceItems:
		report("match", fmt.Sprintf("a pattern may have %d items, and this has %d; use times for those that repeat", MaxSequenceItems, len(items)))
	case items[0].Not != "":
		report("match[0].not", "a pattern cannot start with not, since within counts from its first event; put an item with a name first")
	}
	if within <= 0 {
		report("within", "a pattern needs within, such as 10m, or partial matches would be kept for ever")
	} else if s.TTL > 0 && s.TTL < within {
		report("within", fmt.Sprintf("within is longer than the step's ttl (%v), which never cuts a match short; lower within, or raise ttl", s.TTL))
	}
	var taken []string
	for _, field := range s.Key {
		taken = append(taken, strings.Split(field, ".")[0])
	}
	if s.Table != "" {
		taken = append(taken, SequenceID)
	}
	for i, each := range items {
		if setting, problem := checkItem(each, taken); problem != "" {
			report(item("match", i)+"."+setting, problem)
		}
		taken = append(taken, each.Name)
	}
}

func checkItem(it SequenceItem, taken []string) (setting, problem string) {
	extra := cmp.Or(given(&it, "name", "when", "times", "min", "max")...)
	switch {
	case it.Not != "" && extra != "":
		return extra, extra + " cannot go with not, which takes no event; start a new item"
	case it.Not != "":
		return "", ""
	case it.Name == "":
		return "name", "an item needs a name, which is its field in the result, or else not"
	case strings.HasPrefix(it.Name, "_") || strings.Contains(it.Name, "."):
		return "name", fmt.Sprintf("%q cannot name an item; use a name that has no dot, and no _ at its start", it.Name)
	case slices.Contains(taken, it.Name):
		return "name", fmt.Sprintf("the result has a field %q already; give this item another name", it.Name)
	case it.Times != 0 && (it.Min != 0 || it.Max != 0):
		return "times", "times cannot go with min or max; choose one"
	case min(it.Times, it.Min, it.Max) < 0:
		return cmp.Or(given(&it, "times", "min", "max")...), "an item must take at least one event"
	case max(it.Times, it.Min, it.Max) > MaxItemEvents:
		return cmp.Or(given(&it, "times", "max", "min")...), fmt.Sprintf("an item may take at most %d events, since its match holds them all; to count more, use features or window", MaxItemEvents)
	case it.Max != 0 && it.Max < it.Min:
		return "max", fmt.Sprintf("max (%d) is less than min (%d)", it.Max, it.Min)
	}
	return "", ""
}
