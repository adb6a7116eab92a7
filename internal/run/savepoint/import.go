package savepoint

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task/operator"
)

// Import is JSON Lines that have been read to their end and found sound. They
// wait in scratch stores, so that their size does not matter.
type Import struct {
	Steps    Steps // those that the lines name
	Progress *Progress
	version  int // 0 if it has no header
	Records  int64

	known   Steps
	open    bool // the lines may bring steps of their own
	records *state.Store
	keys    *state.Store // has an empty value for each key that is named
}

// ReadImport reads lines that errors say are in name. They must be for the known
// steps or, if open, for those that their own header lists.
func ReadImport(ctx context.Context, r io.Reader, name string, known Steps, open bool, scratch *state.DB) (im *Import, err error) {
	im = &Import{known: known, open: open}
	im.records, err = scratch.Task(0)
	if err != nil {
		return nil, err
	}
	im.keys, err = scratch.Task(1)
	if err != nil {
		return nil, err
	}
	staging := Task{Store: im.records, Steps: map[string]operator.Stateful{}, Layout: new(event.Layout), Commit: im.commit}
	err = staging.Load(ctx, func(yield func(*Record, error) bool) {
		for record, err := range im.parse(r, name) {
			if err == nil {
				staging.Steps[record.Owner], err = nil, im.note(record)
			}
			if !yield(record, err) {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return im, im.commit()
}

func (im *Import) commit() error { return cmp.Or(im.records.Commit(false), im.keys.Commit(false)) }

func (im *Import) note(record *Record) error {
	im.Records++
	if record.Kind == state.KeyedEntry || record.Kind == state.TimerEntry {
		im.keys.Space(record.Owner).Set(record.Key, nil, nil)
	}
	im.keys.Begin()
	if im.keys.Full() {
		return im.keys.Commit(false)
	}
	return nil
}

func (im *Import) parse(r io.Reader, name string) Records {
	return func(yield func(*Record, error) bool) {
		lines := bufio.NewScanner(r)
		batch := event.NewBatch(new(event.Layout))
		number := 1
		lines.Buffer(nil, 1<<30)
		for ; lines.Scan(); number++ {
			batch.Reset()
			record, err := im.parseLine(bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))), batch.Add())
			if err != nil {
				yield(nil, fmt.Errorf("%s:%d: %w", name, number, err))
				return
			}
			if record != nil && !yield(record, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, fmt.Errorf("%s:%d: %w", name, number, err))
		}
	}
}

// parseLine returns nil for a line that is no record. It may overwrite e.
func (im *Import) parseLine(text []byte, e *event.Event) (*Record, error) {
	switch {
	case len(text) == 0:
		return nil, nil
	case bytes.HasPrefix(text, []byte(magic)):
		return nil, errors.New("this is a savepoint; garnish run --from starts from one")
	case text[0] != '{' || !json.Valid(text):
		return nil, errors.New("this is not a JSON object; write one whole object on each line, in UTF-8")
	case event.Member(text, "garnish_state") != nil || event.Member(text, "progress") != nil:
		return nil, im.parsePreface(text)
	}
	s, err := im.step(event.Member(text, "step"))
	if err != nil {
		return nil, err
	}
	record := &Record{Owner: s.ID}
	parked := event.Member(text, "parked") != nil || event.Member(text, "parked_base64") != nil
	switch {
	case parked && !s.Parks():
		return nil, fmt.Errorf("step %s is no join, so it parks no events", s.ID)
	case parked:
		line, err := decodeLine[parkedLine](text)
		record.Kind = ParkedEvent
		if err == nil {
			record.Parked, err = line.parked(e)
		}
		return record, err
	case s.Parks():
		return nil, fmt.Errorf("step %s is a join, which holds nothing but parked events", s.ID)
	}
	line, err := decodeLine[entryLine](text)
	if err == nil {
		record.Entry, err = line.entry(s, event.Member(text, "timer") != nil)
	}
	return record, err
}

func (im *Import) parsePreface(text []byte) error {
	var version int
	_ = json.Unmarshal(event.Member(text, "garnish_state"), &version) // decodeLine reports what is wrong with it
	if err := wire.CheckVersion("the export", version, exportVersion); err != nil {
		return err
	}
	line, err := decodeLine[preface](text)
	if line.Progress != nil && im.Progress != nil {
		return errors.New("an earlier line has progress too; remove one")
	}
	im.Progress = cmp.Or(line.Progress, im.Progress)
	im.version = cmp.Or(version, im.version)
	im.Progress.upgrade(im.version)
	if im.open {
		im.known = slices.Concat(im.known, line.Steps)
	}
	return err
}

func (im *Import) step(value []byte) (Step, error) {
	var id string
	if json.Unmarshal(value, &id) != nil || id == "" {
		return Step{}, errors.New("the line names no step; add \"step\", as garnish state export writes it")
	}
	s, listed := im.Steps.Find(id)
	if listed {
		return s, nil
	}
	s, known := im.known.Find(id)
	if !known {
		return s, fmt.Errorf("no step %q keeps state here; those that do are: %s", id, cmp.Or(strings.Join(im.known.IDs(), ", "), "none"))
	}
	im.Steps = append(im.Steps, s)
	return s, nil
}

// Apply replaces, in one task, each key that the lines name, and all events of
// each join that they name. So applying them again changes nothing.
func (im *Import) Apply(ctx context.Context, t Task) (err error) {
	for _, s := range im.Steps {
		named := im.keys.Space(s.ID)
		switch {
		case !t.runs(s.ID):
			continue
		case s.Parks():
			err = t.Store.Drop(s.ID)
		default:
			err = t.Forget(ctx, s.ID, named.Keys(), func(key []byte) bool { return named.Get(key, nil) != nil })
		}
		err = cmp.Or(err, im.keys.Err())
		if err != nil {
			return err
		}
		if err := t.Load(ctx, (&Contents{Stores: []*state.Store{im.records}}).Records(s)); err != nil {
			return err
		}
	}
	return nil
}
