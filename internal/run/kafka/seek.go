package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// seek is where one topic of an input starts. A partition with no position starts at its beginning.
type seek struct {
	Number    int               `json:"number"`
	Input     string            `json:"input"` // its name at the last start
	Topic     string            `json:"topic"`
	Positions []source.Position `json:"positions,omitempty"`
}

// applyTo moves a task's positions, unless they have been moved by this seek before.
func (s seek) applyTo(saved savedInput, task int32, limit taskLimit) savedInput {
	if s.Number <= saved.Seek {
		return saved
	}
	saved = savedInput{Seek: s.Number}
	var positions []source.Position
	for _, number := range limit.partitionsOf(task, int32(len(s.Positions))) {
		positions = append(positions, s.Positions[number])
	}
	if positions == nil {
		return saved
	}
	return saved.at(positions)
}

// seeks are by a key that a topic keeps when its input is renamed, or when it moves
// to another. They outlast the topic's place in the pipeline, in case it returns.
type seeks map[string]seek

// assign gives each topic its key and its seek, whose Number is 0 if it is new. One
// whose input has changed keeps its positions, or it would deliver every event again.
func (all seeks) assign(topics inputTopics) {
	unclaimed := map[string][]string{} // keys, by topic
	for _, key := range slices.Sorted(maps.Keys(all)) {
		unclaimed[all[key].Topic] = append(unclaimed[all[key].Topic], key)
	}
	for i := range topics {
		topics[i].key = ""
	}
	for _, renamed := range []bool{false, true} {
		for i, t := range topics {
			keys := unclaimed[t.Source.Topic]
			at := slices.IndexFunc(keys, func(key string) bool { return renamed || all[key].Input == t.Intake.Name })
			if t.key == "" && at >= 0 {
				topics[i].key = keys[at]
				unclaimed[t.Source.Topic] = slices.Delete(keys, at, at+1)
			}
		}
	}
	for i, t := range topics {
		if t.key == "" {
			t.key = all.freeKey(t.Intake.Name, t.Source.Topic)
		}
		t.seek = all[t.key]
		t.seek.Input, t.seek.Topic = t.Intake.Name, t.Source.Topic
		topics[i], all[t.key] = t, t.seek
	}
}

func (all seeks) freeKey(input, topic string) string {
	for key := input; ; key += " " + topic {
		if _, taken := all[key]; !taken {
			return key
		}
	}
}

// planSeeks turns each input's start into positions once, for all its partitions.
func (r *Runner) planSeeks(ctx context.Context, orders Orders) error {
	all := r.plan.Seeks
	all.assign(r.firstTopics)
	begun := map[string]bool{} // the inputs that have run before
	for _, s := range all {
		begun[s.Input] = begun[s.Input] || s.Number > 0
	}
	for i, t := range r.firstTopics {
		name := t.Intake.Name
		ordered := !orders.ReplayFrom.IsZero() || slices.Contains(orders.Reset, name)
		if t.seek.Number > 0 && !ordered {
			continue
		}
		t.seek.Number, t.seek.Positions = t.seek.Number+1, nil
		// A topic that has come to match a pattern is read from its beginning.
		appeared := r.awaitedTopics || t.Topics.IsPattern() && begun[name] && !ordered
		if !appeared {
			var err error
			t.seek.Positions, err = r.locate(ctx, &t.Source)
			if err != nil {
				return fmt.Errorf("input %s: %w", name, err)
			}
		}
		r.firstTopics[i], all[t.key] = t, t.seek
	}
	r.topics.Store(&r.firstTopics)
	return nil
}

// locate returns no positions for the beginning.
func (r *Runner) locate(ctx context.Context, src *config.Source) (positions []source.Position, err error) {
	start, err := config.StartTime(src)
	if !r.Orders.ReplayFrom.IsZero() {
		start = event.TimeOf(r.Orders.ReplayFrom)
	}
	if err != nil || start == event.MinTime {
		return nil, err
	}
	err = r.ask(ctx, func() (err error) {
		positions, err = r.Cluster.Locate(ctx, src.Topic, start)
		return err
	})
	return positions, err
}
