package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/record"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/table/load"
)

// Sandbox is a Cluster whose tables are in memory too, and whose parts go by name.
// It starts with its first event, so all rows before that are the first load.
type Sandbox struct {
	*Cluster
	// RowsMayFollow says that the caller may give a table its first rows after the
	// start, so that a table whose file is missing starts empty.
	RowsMayFollow bool

	pipeline *config.Pipeline // as it was written
	files    Files
	given    []bool // by table: it has had rows, so its file is not read
	tables   []*Log
	sent     []int64          // by input
	offsets  map[[2]int]int64 // of the next record, by input and partition
	started  bool
	refusal  error // of a row of the last Put
}

// OpenTable returns the feed of a table that follows a log, and goes by a clock.
type OpenTable func(table int, log source.Source, clock func() event.Time, rejecter load.Rejecter) (*load.Feed, error)

// New makes the tables of cfg, which is p compiled once its tables are topics.
func New(p *config.Pipeline, cfg Config, open OpenTable, files Files) (*Sandbox, error) {
	if cfg.Partitions < 0 || cfg.Partitions > MaxTasks || cfg.Tasks < 0 || cfg.Tasks > MaxTasks {
		return nil, fmt.Errorf("there can be from 1 to %d partitions, and as many tasks", MaxTasks)
	}
	cfg.Tables = make(load.Set, len(p.Tables))
	cfg.Histories = map[string]source.Source{}
	for link := range config.Histories(p) {
		cfg.Histories[cfg.Chain.Links[link].ID] = &Log{Origin: "history"}
	}
	s := &Sandbox{Cluster: NewCluster(cfg), pipeline: p, files: files, given: make([]bool, len(p.Tables)), sent: make([]int64, len(p.Inputs))}
	s.offsets = map[[2]int]int64{}
	for i := range p.Tables {
		s.tables = append(s.tables, &Log{Origin: p.Tables[i].Name})
		var err error
		s.Tables[i], err = open(i, s.tables[i], s.Now, rejecter{s, &p.Tables[i]})
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	if err := s.Tables.Load(context.Background(), wait.Forever, 1); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close frees the tables and the state.
func (s *Sandbox) Close() error { return errors.Join(s.Crash(), s.Tables.Close()) }

// Record is an event or a row, as its source would give it once decoded.
type Record struct {
	JSON []byte // need not be valid; nil for a tombstone
	// Message has what a topic would add. Without a timestamp, it is the wall time.
	Message event.Message
	// Topic is the one of its input's that an event comes from; by default the first.
	Topic string
	// Partition counts from 1. By default the message key picks it, and events
	// without one take turns.
	Partition int
	// Place is what errors call the record; by default its source and its number.
	Place event.Place

	dates      source.DateOrder
	byTableKey bool
}

func (r Record) source(at event.Time) source.Record {
	if r.Message.Timestamp == 0 {
		r.Message.Timestamp = at
	}
	text := slices.Clip(r.JSON)
	return source.Record{JSON: text, Raw: text, Tombstone: text == nil, ByTableKey: r.byTableKey, Message: &r.Message, Line: r.Place.Line, Dates: r.dates}
}

// Tombstone returns the record that deletes a key, given the text of its parts.
func Tombstone(key ...string) Record {
	object := []byte{'{'}
	for i, part := range key {
		object = event.AppendMember(object, event.AppendString(nil, strconv.Itoa(i)), event.AppendString(nil, part))
	}
	return Record{Message: event.Message{KeyJSON: append(object, '}')}}
}

// Start starts the pipeline if it never has been.
func (s *Sandbox) Start() error {
	if s.started {
		return nil
	}
	if err := s.loadFiles(); err != nil {
		return err
	}
	s.started = true
	return s.Run()
}

// Put writes to a table, all at one moment. A bad record of a log is skipped, and
// one of any other table is an error as well.
func (s *Sandbox) Put(name string, rows ...Record) error {
	table, err := FindTable(s.pipeline, name)
	if err != nil {
		return err
	}
	s.given[table] = true
	log, key, at := s.tables[table], s.Chain.Env.Tables[table].Spec.Key, event.MinTime
	if s.started {
		at = s.now
	}
	for _, row := range rows {
		if row.JSON == nil {
			at = s.now // a delete since ever would hide nothing
		}
		if len(key) == 0 {
			if err := row.requireKey(&s.pipeline.Tables[table]); err != nil {
				return err
			}
		}
		if err := record.Format(s.pipeline.Tables[table].KeyFormat).Typed(&row.Message); err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
		if row.Place.Origin != "" {
			log.Origin = row.Place.Origin
		}
		log.Append(row.source(at))
	}
	s.refusal = nil
	if err := s.Tables[table:table+1].Load(context.Background(), wait.Forever, 1); err != nil {
		return err
	}
	return errors.Join(s.refusal, s.Settle())
}

// requireKey is for a row of a table that has no key setting. A column named id stands in
// for a primary key that only the database knows.
func (r *Record) requireKey(t *config.Table) error {
	if r.Message.Key != nil || r.Message.KeyJSON != nil {
		return nil
	}
	if !config.Replicates(&t.Source) {
		return fmt.Errorf("table %s goes by the keys of its messages, so each row needs one", t.Name)
	}
	r.Message.KeyJSON = event.Member(r.JSON, "id")
	if r.Message.KeyJSON == nil {
		return fmt.Errorf("table %s goes by a primary key that only its database knows, and this row has no id; set the table's key", t.Name)
	}
	return nil
}

// Delete removes a key from a table at a time, or now if that is 0.
func (s *Sandbox) Delete(name string, at event.Time, place event.Place, key ...string) error {
	if table, err := FindTable(s.pipeline, name); err == nil {
		if parts := len(s.pipeline.Tables[table].Key); parts != 0 && parts != len(key) {
			return fmt.Errorf("the key of table %s has %d parts, not %d", name, parts, len(key))
		}
		if err := s.loadFile(table); err != nil {
			return err
		}
	}
	tombstone := Tombstone(key...)
	tombstone.Message.Timestamp, tombstone.Place, tombstone.byTableKey = at, place, true
	return s.Put(name, tombstone)
}

// Send writes events to an input. Its name may be "" if there is only one.
func (s *Sandbox) Send(name string, events ...Record) error {
	input, err := FindInput(s.pipeline, name)
	if err != nil {
		return err
	}
	settings := &s.pipeline.Inputs[input]
	for _, e := range events {
		if err := record.Format(settings.KeyFormat).Typed(&e.Message); err != nil {
			return fmt.Errorf("input %s: %w", settings.Name, err)
		}
		partition := e.Partition - 1
		sent := e.source(s.now)
		switch {
		case e.Partition < 0 || e.Partition > s.Partitions:
			return fmt.Errorf("input %s has no such partition; it has %d", settings.Name, s.Partitions)
		case e.Partition > 0:
		case e.Message.Key != nil:
			partition = state.KeyGroup(e.Message.Key) % s.Partitions
		default:
			partition = int(s.sent[input] % int64(s.Partitions))
		}
		s.sent[input]++
		if e.Place.Origin == "" {
			e.Place.Origin, sent.Line = settings.Name, s.sent[input]
		}
		if err := e.suits(settings); err != nil {
			return err
		}
		if config.ReadsTopics(&settings.Source) {
			place := [2]int{input, partition}
			sent.Message.Position = event.PositionOf(cmp.Or(e.Topic, config.TrialTopic(&settings.Source)), partition, s.offsets[place])
			s.offsets[place]++
		} else {
			if config.HasArrivalTimes(&settings.Source) && settings.Time == "" {
				sent.Time = sent.Message.Timestamp
			}
			sent.Message = nil
		}
		if err := s.Queue(input, partition, e.Place.Origin, sent); err != nil {
			return err
		}
	}
	return s.Settle()
}

// suits returns an error if the input cannot have had the event.
func (r Record) suits(input *config.Input) error {
	m := r.Message
	ofTopic := m.Key != nil || m.Headers != nil || r.Topic != "" || m.Timestamp != 0 && !config.HasArrivalTimes(&input.Source)
	switch {
	case ofTopic && !config.ReadsTopics(&input.Source):
		return fmt.Errorf("input %s is not a topic, so its events have no key, headers or timestamp", input.Name)
	case r.Topic != "" && !config.Selects(&input.Source, r.Topic):
		return fmt.Errorf("input %s does not read topic %s", input.Name, r.Topic)
	}
	return nil
}

// Output is Take by name. The name "" stands for the end of the chain.
func (s *Sandbox) Output(name string) ([][]byte, error) {
	if name == "" {
		return s.Take(s.Chain.DefaultOutput), nil
	}
	output, err := find("output", name, s.Chain.Env.Pipeline.Outputs, func(o config.Output) string { return o.Name })
	if err != nil {
		return nil, err
	}
	return s.Take(output), nil
}

// State is Describe for the text of a key's parts.
func (s *Sandbox) State(step string, parts ...string) ([]byte, error) {
	link, err := s.findStep(step)
	if err != nil {
		return nil, err
	}
	var key []byte
	for _, part := range parts {
		if len(parts) == 1 {
			key = []byte(part)
		} else {
			key, _ = event.AppendKeyPart(key, event.AppendString(nil, part), 0) // text is always a key
		}
	}
	return s.Describe(link, key)
}

// rejecter takes the bad rows of one table.
type rejecter struct {
	*Sandbox
	table *config.Table
}

func (r rejecter) Reject(_ string, _ int64, rejection intake.Rejection) error {
	output := r.Chain.ErrorOutput
	if !r.table.Follow && r.table.Topic == "" {
		r.refusal = errors.Join(r.refusal, fmt.Errorf("%s: %w", rejection.Place, rejection.Err))
	} else if output >= 0 {
		r.outputs[output] = append(r.outputs[output], rejection.JSON(r.Chain.Redact))
	}
	return nil
}

func (rejecter) Commit() error { return nil }
