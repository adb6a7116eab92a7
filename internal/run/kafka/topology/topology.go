// Package topology tells whether two versions of a pipeline can share their repartition topics.
//
// An event that one version sends and the other receives goes through the first's steps up to
// the topic, and the second's from there. That is as good as either version if each step is
// still on its side of the topic, and the event has come to the task that has its key.
// The same goes for a step at which events wait: one version may park them, and the other release them.
package topology

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
)

// Topology is a pipeline's steps, by stage. It is stored in the plan.
type Topology struct {
	// Inputs is a digest of the topics that the first stage reads.
	Inputs string  `json:"inputs"`
	Stages []Stage `json:"stages"`
	// Unknown says that an earlier build ran it, which kept only the IDs of the stages.
	Unknown bool `json:"unknown,omitempty"`
}

// Stage is the steps between two repartition topics.
type Stage struct {
	ID string `json:"id,omitempty"` // empty for the first
	// Routing is a digest of what picks the task that an event is sent to.
	Routing string `json:"routing,omitempty"`
	Steps   []Step `json:"steps,omitempty"`
}

// Step has digests in place of settings, which may be long or private.
type Step struct {
	Name string `json:"name"`
	// State is the ID of a step that has state, and so may park events.
	State string `json:"state,omitempty"`
	// Waits says that it is a join that waits, or a hold.
	Waits bool `json:"waits,omitempty"`
	// Identity outlasts an edit of the step's details, and Settings does not. Neither need be unique.
	Identity string `json:"identity"`
	Settings string `json:"settings"`
}

// Digest returns a short hash of a value's JSON.
func Digest[T any](value T) string {
	data, _ := json.Marshal(value) // values that have none are taken to be alike
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:6])
}

// Version is what a member that runs the topology tells its group.
func (t Topology) Version() string {
	if t.Unknown {
		return ""
	}
	return Digest(t)
}

// HandsOver reports whether another version may take events up halfway through the steps.
func (t Topology) HandsOver() bool {
	return len(t.Stages) > 1 || slices.ContainsFunc(stepsOf(t.Stages), func(s Step) bool { return s.Waits })
}

// Conflict is why no instance may still run the earlier of two topologies.
type Conflict struct {
	// Reason is the first clause of a refusal.
	Reason string
	// Stages are those that must also have read all that the earlier sent them.
	Stages []string
	// Passed are the steps with state that a step has moved past. Their parked events would meet it twice or never.
	Passed []string
}

// Compare returns nil if next may start while earlier runs.
func Compare(earlier, next Topology) *Conflict {
	if earlier.Unknown {
		if len(earlier.Stages) == 1 && len(next.Stages) == 1 {
			return nil
		}
		return &Conflict{Reason: "this version of Garnish changes the records between stages"}
	}
	var conflict Conflict
	for i, stage := range next.Stages[1:] {
		was := slices.IndexFunc(earlier.Stages, func(s Stage) bool { return s.ID == stage.ID })
		if was < 0 {
			continue
		}
		if reason := crossing(earlier.Stages, was, next.Stages, i+1); reason != "" {
			conflict.Reason = "this edit " + reason
			conflict.Stages = append(conflict.Stages, stage.ID)
		}
	}
	var pastWait string
	conflict.Passed, pastWait = passed(stepsOf(earlier.Stages), stepsOf(next.Stages))
	switch {
	case conflict.Reason != "":
	case pastWait != "":
		conflict.Reason = "this edit " + pastWait
	case earlier.Inputs != next.Inputs:
		conflict.Reason = "this edit changes the input topics"
	case !extends(earlier.Stages, next.Stages):
		conflict.Reason = "this edit removes a stage, or adds one before another"
	default:
		return nil
	}
	return &conflict
}

// extends reports that every stage is still there, and has the senders that it had.
func extends(earlier, next []Stage) bool {
	sameID := func(x, y Stage) bool { return x.ID == y.ID }
	return len(next) >= len(earlier) && slices.EqualFunc(earlier, next[:len(earlier)], sameID)
}

// crossing says what could go wrong for an event on its way to a stage that both have, or returns "".
func crossing(earlier []Stage, was int, next []Stage, is int) string {
	first := next[is].Steps[0].Name
	if earlier[was].Routing != next[is].Routing {
		return fmt.Sprintf("changes which task of step %s an event goes to", first)
	}
	before := change{removed: stepsOf(earlier[:was]), added: stepsOf(next[:is])}
	after := change{removed: stepsOf(earlier[was:]), added: stepsOf(next[is:])}
	return move(before, after, "the repartition topic of step "+first)
}

// passed returns the steps with state that a step may have moved past, and describes such a move past one that waits.
func passed(earlier, next []Step) (ids []string, pastWait string) {
	for was, step := range earlier {
		is := slices.IndexFunc(next, func(other Step) bool { return other.State == step.State })
		if step.State == "" || is < 0 {
			continue
		}
		before := change{removed: earlier[:was], added: slices.Clone(next[:is])}
		after := change{removed: earlier[was+1:], added: slices.Clone(next[is+1:])}
		reason := move(before, after, "the wait of step "+step.Name)
		if reason == "" {
			continue
		}
		ids = append(ids, step.State)
		if step.Waits {
			pastWait = reason
		}
	}
	return ids, pastWait
}

// move describes a step that may have gone from one side of a place to the other, or returns "".
func move(before, after change, place string) string {
	// What is alike on one side has stayed there, and what is then alike on opposite sides has moved.
	for _, alike := range []func(x, y Step) bool{sameSettings, sameIdentity} {
		before.cancel(alike)
		after.cancel(alike)
		if _, step, found := across(before, after, alike); found {
			return fmt.Sprintf("moves step %s across %s", step.Name, place)
		}
	}
	if removed, added, found := across(before, after, func(Step, Step) bool { return true }); found {
		return fmt.Sprintf("removes step %s on one side of %s, and adds step %s on the other", removed.Name, place, added.Name)
	}
	return ""
}

func sameSettings(x, y Step) bool { return x.Settings == y.Settings }
func sameIdentity(x, y Step) bool { return x.Identity == y.Identity }

func stepsOf(stages []Stage) (steps []Step) {
	for _, s := range stages {
		steps = append(steps, s.Steps...)
	}
	return steps
}

// change is what an edit does to one side of a place.
type change struct{ removed, added []Step }

func (c *change) cancel(alike func(x, y Step) bool) {
	var removed []Step
	for _, step := range c.removed {
		twin := slices.IndexFunc(c.added, func(other Step) bool { return alike(step, other) })
		if twin < 0 {
			removed = append(removed, step)
		} else {
			c.added = slices.Delete(c.added, twin, twin+1)
		}
	}
	c.removed = removed
}

// across finds a step that one side has lost, and one like it that the other has gained.
func across(before, after change, alike func(x, y Step) bool) (removed, added Step, found bool) {
	for _, way := range []change{{before.removed, after.added}, {after.removed, before.added}} {
		for _, removed := range way.removed {
			twin := slices.IndexFunc(way.added, func(other Step) bool { return alike(removed, other) })
			if twin >= 0 {
				return removed, way.added[twin], true
			}
		}
	}
	return Step{}, Step{}, false
}
