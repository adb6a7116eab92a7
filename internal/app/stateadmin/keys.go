package stateadmin

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

// NameError says that a step or a key was asked for in a way that names none.
type NameError struct{ error }

// base64Prefix starts the spelling of a key that is not text.
const base64Prefix = "base64:"

// findStep takes an ID, or a kind of which there is one step.
func (a *Archive) findStep(contents *savepoint.Contents, name string) (savepoint.Step, error) {
	steps := slices.Concat(a.known.Steps, contents.Steps(a.known.Steps))
	if s, found := steps.Find(name); found {
		return s, nil
	}
	ofKind := slices.DeleteFunc(slices.Clone(steps), func(s savepoint.Step) bool { return s.Kind != name })
	if len(ofKind.IDs()) == 1 {
		return ofKind[0], nil
	}
	return savepoint.Step{}, NameError{fmt.Errorf("%q does not name a step that keeps state; those that do are: %s", name, cmp.Or(strings.Join(steps.IDs(), ", "), "none"))}
}

// findKey takes a key as Keys prints it, or as one text for each of its parts.
func (a *Archive) findKey(contents *savepoint.Contents, name string, parts []string) (s savepoint.Step, key []byte, holder *state.Store, err error) {
	s, err = a.findStep(contents, name)
	if err != nil {
		return s, nil, nil, err
	}
	if s.Parks() {
		return s, nil, nil, parksNoKeys(s)
	}
	if len(parts) == 0 && len(s.Key) > 0 {
		return s, nil, nil, NameError{fmt.Errorf("give a KEY of step %s, which is its %s", s.ID, strings.Join(s.Key, " and "))}
	}
	texts, _ := json.Marshal(append([]string{}, parts...)) // strings always encode
	key, err = s.ParseKey(texts)
	spellings := [][]byte{key}
	if err != nil {
		spellings = nil
	}
	if len(parts) == 1 {
		spellings = append(spellings, otherSpellings(s, parts[0])...)
	}
	if len(spellings) == 0 {
		return s, nil, nil, NameError{err}
	}
	for _, key := range spellings {
		holder = contents.Holder(s.ID, key)
		if holder != nil {
			return s, key, holder, nil
		}
	}
	return s, nil, nil, cmp.Or(contents.Err(), fmt.Errorf("step %s has no state for the key %q", s.ID, strings.Join(parts, ", ")))
}

func otherSpellings(s savepoint.Step, text string) [][]byte {
	if encoded, ok := strings.CutPrefix(text, base64Prefix); ok {
		key, err := base64.StdEncoding.DecodeString(encoded)
		if err == nil {
			return [][]byte{key}
		}
	}
	value := []byte(strings.TrimSpace(text))
	if json.Valid(value) {
		key, err := s.ParseKey(value)
		if err == nil {
			return [][]byte{key}
		}
	}
	return nil
}

func parksNoKeys(s savepoint.Step) error {
	return NameError{fmt.Errorf("step %s holds parked events and no keys; garnish state export --step %[1]s shows them, and garnish run --reset %[1]s discards them", s.ID)}
}

func appendKey(dst []byte, s savepoint.Step, key []byte) []byte {
	if text, ok := s.AppendKeyJSON(dst, key); ok {
		return text
	}
	return base64.StdEncoding.AppendEncode(append(dst, base64Prefix...), key)
}

// Count returns what each step holds that can have state.
func (a *Archive) Count(ctx context.Context) (counts []savepoint.Census, err error) {
	err = a.use(func() error {
		contents, err := a.read(ctx, false)
		if err != nil {
			return err
		}
		scratch, err := a.openScratchStore()
		if err != nil {
			return err
		}
		steps := slices.Concat(a.known.Steps, contents.Steps(a.known.Steps))
		for _, id := range steps.IDs() {
			s, _ := steps.Find(id)
			census, err := contents.Count(s, scratch)
			if err != nil {
				return err
			}
			counts = append(counts, census)
		}
		return nil
	})
	return counts, err
}

// Keys writes a step's keys, one on each line, as Get and Delete take them.
func (a *Archive) Keys(ctx context.Context, w io.Writer, name string) error {
	return a.use(func() error {
		contents, err := a.read(ctx, false)
		if err != nil {
			return err
		}
		s, err := a.findStep(contents, name)
		if err != nil {
			return err
		} else if s.Parks() {
			return parksNoKeys(s)
		}
		scratch, err := a.openScratchStore()
		if err != nil {
			return err
		}
		out := bufio.NewWriter(w)
		for key := range contents.Keys(s, scratch) {
			line := append(appendKey(out.AvailableBuffer(), s, key), '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		return cmp.Or(contents.Err(), scratch.Err(), out.Flush())
	})
}

// Get writes a key's state as its step shows it. With raw, or if the step has no
// such view, it writes the key's lines of an export.
func (a *Archive) Get(ctx context.Context, w io.Writer, name string, parts []string, raw bool) error {
	return a.use(func() error {
		contents, err := a.read(ctx, false)
		if err != nil {
			return err
		}
		s, key, holder, err := a.findKey(contents, name, parts)
		if err != nil {
			return err
		}
		var view []byte
		if !raw && a.plan != nil {
			view, err = a.viewOf(s.ID, key, holder)
			if err != nil {
				return err
			}
		}
		if view == nil {
			return savepoint.Export(w, savepoint.Steps{s}, savepoint.OfKey(holder, s.ID, key))
		}
		_, err = fmt.Fprintf(w, "%s\n", view)
		return err
	})
}

// Describe returns a key's state as its step shows it, or nil if it has none.
func (a *Archive) Describe(ctx context.Context, id string, key []byte) (view []byte, err error) {
	err = a.use(func() error {
		contents, err := a.read(ctx, false)
		if err != nil {
			return err
		}
		for _, store := range contents.Stores {
			view, err = a.viewOf(id, key, store)
			if view != nil || err != nil {
				break
			}
		}
		return err
	})
	return view, err
}

// viewOf returns nil if the step is no operator.Describer.
func (a *Archive) viewOf(id string, key []byte, store *state.Store) ([]byte, error) {
	stateful := savepoint.StatefulSteps(a.plan.Chain.Links)[id]
	clock, err := task.LoadClock(store)
	if stateful == nil || err != nil {
		return nil, err
	}
	instance, err := stateful.Open(&operator.Context{
		Store: store, Space: store.Space(id), Tables: a.plan.Chain.Env.NewTables(),
		Now: event.TimeOf(time.Now()), Watermark: clock.Watermark, Horizon: clock.Freed, Freed: clock.Freed, CaughtUp: event.NoTime,
	})
	describer, ok := instance.(operator.Describer)
	if ok && err == nil {
		view := describer.Describe(key)
		return view, store.Err()
	}
	return nil, err
}

// Delete removes a key's values and timers.
func (a *Archive) Delete(ctx context.Context, name string, parts []string) error {
	var (
		s   savepoint.Step
		key []byte
	)
	if err := a.use(func() error {
		contents, err := a.read(ctx, false)
		if err == nil {
			s, key, _, err = a.findKey(contents, name, parts)
		}
		return err
	}); err != nil {
		return err
	}
	return a.use(func() error {
		_, err := a.edit(ctx, nil, func(t savepoint.Task) error {
			return t.Forget(ctx, s.ID, slices.Values([][]byte{key}), func(other []byte) bool { return slices.Equal(key, other) })
		})
		return err
	})
}

// StepIDs returns the pipeline's steps that can have state, without reading any.
func (a *Archive) StepIDs() []string { return a.known.Steps.IDs() }
