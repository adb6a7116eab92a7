package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/state"
)

const resetName = "reset"

// Edit is the difference between a pipeline and the state that an earlier one left.
type Edit struct {
	Plan *plan.Plan
	// Reset names steps, tables, inputs and outputs whose state is given up.
	Reset []string
	// Saved are the IDs of the steps in the savepoint that the run starts from.
	Saved []string
}

func tableName(table string) string { return "table " + table }

func doneResets(store *state.Store) []string {
	return strings.Split(string(store.Meta(resetName)), "\n")
}

// PendingResets returns the names given to Reset that the last run did not
// already act on. So a supervisor that repeats the command does not repeat the reset.
func (e Edit) PendingResets(store *state.Store) []string {
	done := doneResets(store)
	return slices.DeleteFunc(slices.Clone(e.Reset), func(name string) bool {
		if slices.Contains(done, name) {
			e.Plan.Chain.Env.Warner.Warnf("reset "+name, "--reset %s acted in an earlier run and does nothing now; to have it act again, run once without it", name)
		}
		return slices.Contains(done, name)
	})
}

// Check refuses a pipeline that would orphan state, and returns the pending resets.
func (e Edit) Check(store *state.Store) (reset []string, err error) {
	reset = e.PendingResets(store)
	done := doneResets(store)
	spaces := store.Spaces()
	if err := e.CheckResetNames(slices.Concat(spaces, done)); err != nil {
		return nil, err
	}
	var problems config.Problems
	for _, space := range spaces {
		if !slices.Contains(reset, space) && !slices.Contains(e.Plan.StatefulIDs(), space) {
			problems = append(problems, config.Problemf(e.Plan.Pipeline, "steps",
				"step %s has state or parked events, and this edit would orphan them; put the step back as it was, give the edited step that as its name, or discard them with --reset %s",
				space, space))
		}
	}
	if problems != nil {
		return nil, problems
	}
	return reset, store.Err()
}

// CheckResetNames refuses a reset that names nothing in the pipeline, the savepoint or stored.
func (e Edit) CheckResetNames(stored []string) error {
	known := slices.Concat(stored, e.Saved)
	for _, link := range e.Plan.Chain.Links {
		known = append(known, link.ID)
	}
	for _, t := range e.Plan.Pipeline.Tables {
		known = append(known, t.Name)
	}
	for _, in := range e.Plan.Pipeline.Inputs {
		known = append(known, in.Name)
	}
	for _, o := range e.Plan.Pipeline.Outputs {
		known = append(known, o.Name)
	}
	for _, name := range e.Reset {
		if slices.Contains(known, name) {
			continue
		}
		hint := ""
		if nearest, ok := config.Nearest(name, known); ok {
			hint = fmt.Sprintf("; did you mean %q?", nearest)
		}
		return e.Plan.Problemf("", "--reset %s names no step, table, input or output%s", name, hint)
	}
	return nil
}

// Apply discards what the pending resets name, and the rows of tables that are gone. The
// changes to the store take effect with the run's first commit.
func (e Edit) Apply(s *Storage, reset []string) error {
	for _, space := range s.Store.Spaces() {
		if slices.Contains(reset, space) {
			if err := s.Store.Drop(space); err != nil {
				return err
			}
		}
	}
	asked := strings.Join(e.Reset, "\n")
	if asked != string(s.Store.Meta(resetName)) {
		s.Store.SetMeta(resetName, []byte(asked))
	}
	for _, t := range e.Plan.Pipeline.Tables {
		s.Store.SetMeta(tableName(t.Name), []byte(e.Plan.IdentityOfTable(&t)))
	}
	e.Plan.Describe().SaveTo(s.Store)
	kept, err := os.ReadDir(TablesDir(s.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range kept {
		wanted := slices.ContainsFunc(e.Plan.Pipeline.Tables, func(t config.Table) bool {
			return FolderName(t.Name) == folder.Name() && !slices.Contains(reset, t.Name)
		})
		if !wanted && err == nil {
			err = os.RemoveAll(filepath.Join(s.Dir, tablesFolder, folder.Name()))
		}
	}
	return err
}

// ChangedTables returns the tables whose kept rows the edit makes useless.
func (e Edit) ChangedTables(store *state.Store) (changed []string) {
	for _, t := range e.Plan.Pipeline.Tables {
		was := store.Meta(tableName(t.Name))
		if was != nil && string(was) != e.Plan.IdentityOfTable(&t) {
			changed = append(changed, t.Name)
		}
	}
	return changed
}
