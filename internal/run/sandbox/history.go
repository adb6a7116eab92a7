package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/task"
)

const chunkBytes = 64 << 10

// History adds rows to the history of a step. Its name may be "" if only one has any.
func (s *Sandbox) History(step string, rows ...Record) error {
	link, settings, err := s.FindHistory(step)
	if err != nil {
		return err
	}
	if s.started {
		return errors.New("history is loaded at the start, so it must come before all but rows")
	}
	log := s.Histories[s.Chain.Links[link].ID].(*Log)
	for _, row := range rows {
		record := row.source(s.now)
		if !config.ReadsTopics(settings) {
			record.Message = nil
		}
		if row.Place.Origin != "" {
			log.Origin = row.Place.Origin
		}
		log.Append(record)
	}
	return nil
}

// FindHistory returns the link and the history of a step, named as for History.
func (s *Sandbox) FindHistory(step string) (link int, history *config.Source, err error) {
	if step != "" || len(s.Histories) > 1 {
		link, err = s.findStep(step)
		if err != nil {
			return 0, nil, err
		}
	}
	for i, history := range config.Histories(s.pipeline) {
		if step == "" || i == link {
			return i, history, nil
		}
	}
	if step == "" {
		return 0, nil, errors.New("no step has a history")
	}
	return 0, nil, fmt.Errorf("step %s has no history", step)
}

// load gives a task its history, at the cluster's wall time.
func (w *worker) load(history *task.History) error {
	c := w.cluster
	job := w.job.Job
	ctx := context.Background()
	reader, err := c.Histories[history.Link.ID].Open(ctx, source.Position{})
	if err != nil {
		return err
	}
	defer reader.Close()
	sample := Sample{Reader: reader, Left: math.MaxInt}
	for err = history.Begin(c.now); err == nil; err = history.Add(job) {
		job.Reset()
		c.Tables.Pin(job.Tables)
		if got, err := sample.Read(ctx, &job.Chunk); err != nil {
			return err
		} else if !got {
			history.End()
			return nil
		}
		history.Prepare(job)
	}
	return err
}
