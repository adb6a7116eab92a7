package sandbox

import (
	"cmp"
	"slices"

	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/exchange"
)

// stage has one inbox for all its tasks, so that events keep their order across
// tasks too. The inbox stands for a topic, and outlives a crash.
type stage struct {
	*exchange.Stage
	workers []*worker
	inbox   []delivery
	end     int64 // how many records there have ever been in the inbox
}

// delivery is a record on its way to a task.
type delivery struct {
	task      int32
	partition int // of those that the task reads
	origin    string
	record    source.Record
	isMark    bool
}

func (c *Cluster) cutStages() {
	for _, split := range exchange.Split(c.Chain, c.Cuts) {
		s := &stage{Stage: split}
		s.Tasks = int32(c.Partitions)
		if s.Previous != nil {
			s.Tasks = int32(c.Tasks)
			s.Topic = "exchange"
		}
		for number := range s.Tasks {
			s.workers = append(s.workers, &worker{cluster: c, stage: s, number: number})
		}
		c.stages = append(c.stages, s)
	}
}

func (s *stage) push(d delivery) {
	s.end++
	d.record.End = s.end
	s.inbox = append(s.inbox, d)
}

// drain empties the inbox as far as the wait buffers allow, and lets time pass.
func (s *stage) drain() error {
	for len(s.inbox) > 0 {
		if s.inbox[0].isMark {
			if err := s.deliverMarks(); err != nil {
				return err
			}
			continue
		}
		w := s.workers[s.inbox[0].task]
		if w.full() {
			if err := s.tick(false); err != nil || w.full() {
				return err
			}
		}
		if err := s.deliver(w, 1); err != nil {
			return err
		}
	}
	return s.tick(false)
}

// deliverMarks gives each task, in one job, its share of the marks before the next event.
func (s *stage) deliverMarks() error {
	count := slices.IndexFunc(s.inbox, func(d delivery) bool { return !d.isMark })
	if count < 0 {
		count = len(s.inbox)
	}
	slices.SortStableFunc(s.inbox[:count], func(a, b delivery) int { return cmp.Compare(a.task, b.task) })
	for count > 0 {
		share := 1
		for share < count && s.inbox[share].task == s.inbox[0].task {
			share++
		}
		if err := s.deliver(s.workers[s.inbox[0].task], share); err != nil {
			return err
		}
		count -= share
	}
	return nil
}

// deliver gives a task the first records of the inbox. Those that it has passed
// leave the inbox, even if what they made due has failed.
func (s *stage) deliver(w *worker, count int) error {
	deliveries := s.inbox[:count]
	err := w.run(deliveries, false)
	for _, d := range deliveries {
		if err == nil || w.passed(d) {
			s.inbox = s.inbox[1:]
		}
	}
	return err
}

func (s *stage) tick(final bool) error {
	for _, w := range s.workers {
		if err := w.run(nil, final); err != nil {
			return err
		}
	}
	return nil
}
