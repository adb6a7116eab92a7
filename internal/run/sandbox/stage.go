package sandbox

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// stage is a run of links whose tasks need no exchange of events between them.
// Its inbox and what it knows of its senders stand for topics, and outlive a crash.
type stage struct {
	first, end int
	cut        Cut
	partitions []task.Partition // of each task
	tasks      int
	next       *stage

	inbox     []delivery
	senders   []mark
	watermark event.Time // the last that the tasks were told
	start     event.Time // the earliest of the senders'
	workers   []*worker
}

// delivery is a record on its way to a task. One from an earlier stage has its
// sender's mark, and may have no event.
type delivery struct {
	task, input int
	origin      string
	record      source.Record
	sender      int
	mark        mark
}

// mark is how a task of the stage before stands.
type mark struct {
	watermark, start event.Time
	idle             bool
}

// worker is a running task.
type worker struct {
	number int
	task   *task.Task
	store  *state.Store
	job    *task.Job
	relay  *relay // nil in the last stage
}

func cutStages(cfg *Config) []*stage {
	stages := []*stage{{partitions: cfg.Inputs, tasks: cfg.Partitions, start: event.MaxTime}}
	// Senders move their watermarks themselves, so a relayed partition is never idle.
	relayed := []task.Partition{{Intake: &intake.Intake{Name: "exchange"}, Relayed: true, Idle: math.MaxInt64}}
	for _, cut := range cfg.Cuts {
		previous := stages[len(stages)-1]
		previous.end, previous.next = cut.Link, &stage{
			first: cut.Link, cut: cut, partitions: relayed, tasks: cfg.Tasks, start: event.MaxTime,
			senders: slices.Repeat([]mark{{watermark: event.NoTime}}, previous.tasks),
		}
		stages = append(stages, previous.next)
	}
	stages[len(stages)-1].end = len(cfg.Chain.Links)
	return stages
}

func (s *stage) ownerOf(keyGroup int) int { return keyGroup * s.tasks / state.KeyGroups }

func (s *stage) open(d *Driver) (err error) {
	s.workers, s.watermark = nil, event.NoTime
	for number := range s.tasks {
		w := &worker{number: number}
		chain := *d.Chain
		chain.Links = slices.Clone(chain.Links[s.first:s.end])
		chain.Encoders = nil
		for _, records := range chain.Records {
			chain.Encoders = append(chain.Encoders, lines{records: records, show: d.ShowRecords})
		}
		if s.next != nil {
			w.relay = &relay{to: s.next, keyed: d.Chain.Links[s.end].Step.(operator.Keyed)}
			chain.DefaultOutput = len(chain.Encoders)
			chain.Encoders = append(chain.Encoders, w.relay)
			chain.Links = append(chain.Links, task.Link{Step: w.relay, Name: "exchange"})
		}
		w.store, err = d.db.Task(slices.Index(d.stages, s)*MostTasks + number)
		if err != nil {
			return err
		}
		w.task, err = task.Open(task.Config{Chain: &chain, Partitions: s.partitions, Store: w.store, Hurry: func(int) {}})
		if err != nil {
			return err
		}
		w.job = w.task.NewJob(chunkBytes)
		for _, history := range w.task.Histories() {
			history.Owns = func(key []byte) bool { return s.ownerOf(state.KeyGroup(key)) == number }
			if err := w.load(d, history); err != nil {
				return fmt.Errorf("%w (loading the history of %s)", err, history.Link.Name)
			}
		}
		s.workers = append(s.workers, w)
	}
	return nil
}

// flow empties the inbox as far as the wait buffers allow, and lets time pass.
func (s *stage) flow(d *Driver) error {
	for len(s.inbox) > 0 {
		next := s.inbox[0]
		if err := s.heed(d, next); err != nil {
			return err
		}
		if w := s.workers[next.task]; next.record.Raw != nil {
			if w.task.Full() {
				if err := s.tick(d, false); err != nil {
					return err
				}
			}
			if w.task.Full() {
				return nil
			}
			read := w.task.Counts().Records
			if err := s.run(d, w, &next, false); err != nil {
				if w.task.Counts().Records > read && w.store.Err() == nil {
					s.inbox = s.inbox[1:] // it is through, and what it made due has failed
				}
				return err
			}
		}
		s.inbox = s.inbox[1:]
	}
	return s.tick(d, false)
}

// heed tells every task of the watermark that a delivery's mark leads to: the
// least of the senders that are not idle or, if all are, the greatest.
func (s *stage) heed(d *Driver, from delivery) error {
	if s.senders == nil {
		return nil
	}
	s.senders[from.sender] = mark{watermark: max(s.senders[from.sender].watermark, from.mark.watermark), idle: from.mark.idle}
	s.start = min(s.start, from.mark.start)
	least, greatest := event.MaxTime, event.NoTime
	for _, sender := range s.senders {
		greatest = max(greatest, sender.watermark)
		if !sender.idle {
			least = min(least, sender.watermark)
		}
	}
	if min(least, greatest) <= s.watermark {
		return nil
	}
	s.watermark = min(least, greatest)
	for _, w := range s.workers {
		if err := s.run(d, w, &delivery{}, false); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) tick(d *Driver, final bool) error {
	for _, w := range s.workers {
		if err := s.run(d, w, nil, final); err != nil {
			return err
		}
	}
	return nil
}

// run takes a task through a job of one record or none.
func (s *stage) run(d *Driver, w *worker, from *delivery, final bool) (err error) {
	j := w.job
	j.Reset()
	d.Tables.Pin(j.Tables)
	for i := range j.Tables.CurrentAsOf {
		j.Tables.CurrentAsOf[i] = d.now
	}
	for i := range j.Status {
		if final {
			j.Status[i] = task.Ended
		} else if len(s.inbox) == 0 {
			j.Status[i] = task.CaughtUp
		}
	}
	j.Final, j.Start = final, s.start
	if from != nil {
		j.Runs = append(j.Runs, task.Run{Partition: from.input, Start: source.Position{Origin: from.origin}})
		j.Chunk.Records = append(j.Chunk.Records, from.record)
		j.Watermarks = append(j.Watermarks, s.watermark)
	}
	w.task.Prepare(j)
	for more := true; more && err == nil; {
		more, err = w.task.Advance(j, d.now)
		for i := range d.outputs {
			for line := range bytes.Lines(j.Outputs[i].Data) {
				d.outputs[i] = append(d.outputs[i], bytes.Clone(line[:len(line)-1]))
			}
		}
		if w.relay != nil {
			w.relay.send(w, j.Outputs[len(d.outputs)].Data)
		}
		j.ClearOutputs()
		if err == nil && w.store.Full() {
			err = w.commit()
		}
	}
	if w.task.Full() {
		d.Chain.Env.Warner.Warnf("paused", "input is paused: a wait buffer is full (max_bytes)")
	}
	return err
}

func (w *worker) commit() error {
	if err := w.store.Err(); err != nil {
		return err
	}
	w.task.Flush()
	if !w.store.Dirty() {
		return nil
	}
	return w.store.Commit(true)
}

// lines is the encoder of every output.
type lines struct {
	records *record.Output // nil unless the output is a topic
	show    bool
}

func (l lines) Append(dst []byte, e *event.Event) ([]byte, error) {
	value := event.Compact(e.JSON(), e.Arena())
	if l.records == nil {
		return append(append(dst, value...), '\n'), nil
	}
	preview, err := l.records.Preview(e)
	if l.show {
		return append(preview.AppendTo(dst, value), '\n'), err
	}
	return append(append(dst, value...), '\n'), err
}
