package features

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/steps/aggregate"
)

// planPiece is the task's own piece that holds the plan, as JSON.
var planPiece = []byte{'p'}

// plan says what the stored series hold. Features that were added to the
// pipeline together are a group, and share their series, so an edit disturbs
// only what it adds. A plan follows from the pipeline's edits alone, so all
// tasks have the same.
type plan struct {
	Version int         `json:"version"`
	Last    uint64      `json:"last"` // no group has had a greater number
	Groups  []groupPlan `json:"cohorts"`
}

type groupPlan struct {
	Number  uint64       `json:"number"`
	History bool         `json:"history,omitempty"`
	Gaps    bool         `json:"gaps,omitempty"` // it has, or has had, a ttl that resets it
	Columns []columnPlan `json:"columns"`
}

// columnPlan is a feature, whatever it is called.
type columnPlan struct {
	Fn      string        `json:"fn"`
	Of      string        `json:"of,omitempty"`
	Where   string        `json:"where,omitempty"`
	Over    time.Duration `json:"over,omitempty"`
	Delay   time.Duration `json:"delay,omitempty"`
	Dropped bool          `json:"dropped,omitempty"` // no longer filled in, and so never of use again

	By             string        `json:"by,omitempty"`
	N              int           `json:"n,omitempty"`
	HalfLife       time.Duration `json:"half_life,omitempty"`
	LastEvents     int           `json:"last_events,omitempty"`
	ExcludeCurrent bool          `json:"exclude_current,omitempty"`
	// Counter marks the column that every event has, by which last_events finds its way.
	// It is no feature's, and so also Dropped.
	Counter bool `json:"counter,omitempty"`
	// Shared marks a column of a pool that serves every window up to Over; see shared.go.
	Shared bool `json:"shared,omitempty"`
}

var counterColumn = columnPlan{Fn: "count", Dropped: true, Counter: true}

// columnOf leaves out p, since one column gives every percentile.
func columnOf(c config.Compute) columnPlan {
	return columnPlan{
		Fn: c.Fn, Of: c.Of, Where: c.Where, Over: c.Over, Delay: c.Delay,
		By: c.By, N: c.N, HalfLife: c.HalfLife, LastEvents: c.LastEvents, ExcludeCurrent: c.ExcludeCurrent,
	}
}

func (c columnPlan) function() aggregate.Function { return aggregate.Named(c.Fn, c.HalfLife) }

func (c columnPlan) extent() extent {
	return extent{over: c.Over, delay: c.Delay, lastEvents: c.LastEvents, excludesCurrent: c.ExcludeCurrent}
}

// needsFormat3 reports whether a program that knows only format 2 would misread the column.
func (c columnPlan) needsFormat3() bool {
	return c.function() > aggregate.List || c.LastEvents > 0 || c.ExcludeCurrent
}

func (c columnPlan) isEndless() bool { return c.Over == 0 && !c.Dropped }

func loadPlan(local *state.Local) (p plan, err error) {
	stored := local.Get(planPiece)
	if stored == nil {
		return plan{Version: formatVersion}, nil
	}
	err = json.Unmarshal(stored, &p)
	if newer := wire.CheckVersion("its state", p.Version, formatVersion); newer != nil {
		return p, newer
	}
	if err != nil {
		return p, fmt.Errorf("its state is damaged; start it afresh with --reset: %w", err)
	}
	return p, nil
}

func (p *plan) save(local *state.Local) {
	p.Version = plainVersion
	for _, g := range p.Groups {
		if slices.ContainsFunc(g.Columns, columnPlan.needsFormat3) {
			p.Version = formatVersion
		}
	}
	stored, _ := json.Marshal(p) // numbers and strings always encode
	if !slices.Equal(stored, local.Get(planPiece)) {
		local.Set(planPiece, stored)
	}
}

// revise fits the plan to the settings, keeping what it can of the groups that
// are usable. It reports whether it has added a group, which is then the last.
func (p *plan) revise(settings *config.Features, usable func(groupPlan) bool) (added bool) {
	var missing []columnPlan
	for _, compute := range settings.Compute {
		if column := columnOf(compute); !slices.Contains(missing, column) {
			missing = append(missing, column)
		}
	}
	p.Groups = slices.DeleteFunc(p.Groups, func(g groupPlan) bool {
		if !usable(g) {
			return true
		}
		before := len(missing)
		for i, column := range g.Columns {
			if at := slices.Index(missing, column); at >= 0 {
				missing = slices.Delete(missing, at, at+1)
			} else {
				g.Columns[i].Dropped = true
			}
		}
		return len(missing) == before
	})
	p.addGroup(missing, settings.History != nil)
	for i := range p.Groups {
		g := &p.Groups[i]
		g.Gaps = g.Gaps || settings.TTL > 0 && slices.ContainsFunc(g.Columns, columnPlan.isEndless)
	}
	return len(missing) > 0
}

// addGroup adds a group, if it has any columns.
func (p *plan) addGroup(columns []columnPlan, history bool) {
	if slices.ContainsFunc(columns, func(c columnPlan) bool { return c.LastEvents > 0 }) {
		columns = append(columns, counterColumn)
	}
	if len(columns) > 0 {
		p.Last++
		p.Groups = append(p.Groups, groupPlan{Number: p.Last, History: history, Columns: columns})
	}
}
