package features

import (
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// Without max_gap, a gap after the history is one that is longer than the longest
// window, taken within these bounds. Shorter ones are nights and weekends.
const (
	// MinGap is the lower of those bounds.
	MinGap        = 24 * time.Hour
	maxDefaultGap = 7 * MinGap
)

// load is how far a load of history has come.
type load struct {
	end    event.Time // of the rows so far
	origin string
	file   uint64 // the number of origin, from 1
	isGlob bool   // it may have several files
}

func (g *group) needsHistory() bool { return g.History && (!g.loaded.isSet() || g.loading.isSet()) }

// NeedsHistory implements operator.Historian.
func (in *instance) NeedsHistory() bool {
	return in.settings.History != nil && slices.ContainsFunc(in.groups, (*group).needsHistory)
}

// BeginHistory implements operator.Historian.
func (in *instance) BeginHistory(spill func() error) error {
	in.load = load{end: event.MinTime, isGlob: strings.ContainsAny(in.settings.History.File, "*?[{")}
	for _, g := range in.groups {
		if !g.needsHistory() {
			continue
		}
		if !g.loading.isSet() {
			g.loading.set(in.ctx.Now)
			continue
		}
		for key := range in.space.Keys() {
			in.loadHead(key)
			if g.lastRank == 0 {
				continue
			}
			for g.hasPieces() {
				done := in.deletePieces(g.prefix, maxDeletedPieces)
				if done {
					break
				}
				if err := spill(); err != nil {
					return err
				}
			}
			in.loadHead(key) // a commit ends the life of what was read
			g.read(nil)
			in.storeHead()
			if err := spill(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Remember implements operator.Historian. A row without a time precedes all events.
func (in *instance) Remember(row *event.Event, owns func(key []byte) bool) {
	n := noteOf(row)
	at := max(row.Time, event.MinTime)
	if row.Place.Origin != in.load.origin {
		in.load.origin = row.Place.Origin
		in.load.file++
	}
	if !operator.FarFuture(at, in.ctx.Now) {
		in.load.end = max(in.load.end, at)
	}
	if !owns(n.key) {
		return
	}
	in.historyRows.Add(1)
	if n.id == nil && len(in.id) > 0 {
		in.env.Warner.Warnf("no id "+in.name, "%s: this row of the history of %s has no id, so only its time and values can tell that an event repeats it", row.Place, in.name)
	}
	in.warm(row)
	in.readRow(row, n, at)
	in.row.id = n.id
	in.row.tag = in.tagOfHistory(row, n.id)
	in.loadHeadAt(n.key, n.head)
	for _, g := range in.groups {
		if g.loading.isSet() {
			g.addHistory(&in.row, in.load.file)
		}
	}
	if row.Time == event.NoTime {
		at = in.ctx.Now
	}
	in.touch(at)
	in.storeHead()
}

// EndHistory implements operator.Historian.
func (in *instance) EndHistory() {
	if in.load.end == event.MinTime && in.historyRows.Load() == 0 {
		in.env.Warner.Warnf("empty history "+in.name, "the history of %s has no row with the key %s", in.name, strings.Join(in.Fields, ", "))
	}
	for _, g := range in.groups {
		if g.loading.isSet() {
			g.loading.set(event.NoTime)
			g.loaded.set(in.load.end)
		}
	}
}

// noteStart is told of times at which the stream was under way.
func (in *instance) noteStart(at event.Time) {
	if in.start.isSet() {
		in.start.at = min(in.start.at, at)
		return
	}
	in.start.at = at
	advice := ""
	if in.settings.MaxGap == 0 {
		advice = ". Set max_gap to allow a longer one, or to give CSV a column for the mark"
	}
	for _, g := range in.groups {
		if !in.hasGap(g) {
			continue
		}
		end := "has no rows"
		if g.loaded.at != event.MinTime {
			end = "ends at " + string(g.loaded.at.AppendRFC3339(nil))
		}
		in.env.Warner.Warnf("gap "+in.name, "the history of %s %s and the stream starts at %s, a gap of more than max_gap (%s); features that span it are marked _incomplete%s",
			in.name, end, at.AppendRFC3339(nil), in.maxGap(g), advice)
	}
}

func (in *instance) maxGap(g *group) time.Duration {
	switch {
	case in.settings.MaxGap > 0:
		return in.settings.MaxGap
	case g.endless:
		return maxDefaultGap
	}
	return min(max(g.reach, MinGap), maxDefaultGap)
}

// hasGap goes by a history that has no times only if max_gap asks for that.
func (in *instance) hasGap(g *group) bool {
	if !g.loaded.isSet() || g.missed.isSet() || g.loaded.at == event.MinTime && in.settings.MaxGap == 0 {
		return false
	}
	return in.start.at > g.loaded.at.Add(in.maxGap(g))
}

// unseen returns the span whose events a group has from neither history nor stream.
func (in *instance) unseen(g *group) span {
	switch {
	case g.missed.isSet():
		return span{endOf(g.loaded.at), endOf(g.missed.at)}
	case in.hasGap(g):
		return span{endOf(g.loaded.at), place{at: in.start.at}}
	}
	return span{}
}
