package kafka

import (
	"context"
	"maps"
	"slices"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
)

// seek is where an input starts. A partition with no position starts at its beginning.
type seek struct {
	Number    int               `json:"number"`
	Input     string            `json:"input"` // its name at the last start
	Topic     string            `json:"topic"`
	Positions []source.Position `json:"positions,omitempty"`
}

// applyTo moves a partition's position, unless it has been moved by this seek before.
func (s seek) applyTo(saved savedInput, partition int32) savedInput {
	if s.Number <= saved.Seek {
		return saved
	}
	if saved = (savedInput{Seek: s.Number}); int(partition) < len(s.Positions) {
		saved.Position = s.Positions[partition]
	}
	return saved
}

// matchInputs returns the key of each input's seek. An input that has only been
// renamed keeps its key and so its positions, or it would deliver every event again.
func (p *plan) matchInputs(inputs []Input) []string {
	keys, known := make([]string, len(inputs)), slices.Sorted(maps.Keys(p.Seeks))
	for _, renamed := range []bool{false, true} {
		for i, in := range inputs {
			for _, key := range known {
				s := p.Seeks[key]
				if keys[i] == "" && s.Topic == in.Source.Topic && (renamed || s.Input == in.Intake.Name) && !slices.Contains(keys, key) {
					s.Input = in.Intake.Name
					keys[i], p.Seeks[key] = key, s
				}
			}
		}
	}
	for i, in := range inputs {
		for key := in.Intake.Name; keys[i] == ""; key += "+" {
			if _, taken := p.Seeks[key]; !taken {
				keys[i], p.Seeks[key] = key, seek{}
			}
		}
	}
	return keys
}

// planSeek turns an input's start into positions once, for all its partitions.
func (r *Runner) planSeek(ctx context.Context, in Input, key string, orders Orders) error {
	name, topic := in.Intake.Name, in.Source.Topic
	last := r.plan.Seeks[key]
	if last.Number > 0 && orders.ReplayFrom.IsZero() && !slices.Contains(orders.Reset, name) {
		return nil
	}
	start, err := spec.StartTime(&in.Source)
	if err != nil {
		return err
	}
	if !r.Orders.ReplayFrom.IsZero() {
		start = event.TimeOf(r.Orders.ReplayFrom)
	}
	next := seek{Number: last.Number + 1, Input: name, Topic: topic}
	if start != event.MinTime {
		err = r.ask(ctx, func() (err error) {
			next.Positions, err = r.Cluster.Locate(ctx, topic, start)
			return err
		})
	}
	r.plan.Seeks[key] = next
	return err
}
