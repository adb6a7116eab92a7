package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/state"
)

const resetName = "reset"

func tableName(table string) string { return "table " + table }

func doneResets(store *state.Store) []string {
	return strings.Split(string(store.Meta(resetName)), "\n")
}

// pendingResets returns the names given to Reset that the last run did not
// already act on. So a supervisor that repeats the command does not repeat the reset.
func (e *Engine) pendingResets(store *state.Store) []string {
	done := doneResets(store)
	return slices.DeleteFunc(slices.Clone(e.options.Reset), func(name string) bool {
		if slices.Contains(done, name) {
			e.chain.Env.Warner.Warnf("reset "+name, "--reset %s acted in an earlier run and does nothing now; to have it act again, run once without it", name)
		}
		return slices.Contains(done, name)
	})
}

// planEdit refuses a pipeline that would orphan state, and returns the pending resets.
func (e *Engine) planEdit(store *state.Store) (reset []string, err error) {
	reset = e.pendingResets(store)
	done := doneResets(store)
	spaces := store.Spaces()
	if err := e.checkResetNames(slices.Concat(spaces, done)); err != nil {
		return nil, err
	}
	var problems config.Problems
	for _, space := range spaces {
		if !slices.Contains(reset, space) && !slices.Contains(e.statefulIDs(), space) {
			problems = append(problems, config.Problemf(e.pipeline, "steps",
				"step %s has state or parked events, and this edit would orphan them; put the step back as it was, give the edited step that as its name, or discard them with --reset %s",
				space, space))
		}
	}
	if problems != nil {
		return nil, problems
	}
	return reset, store.Err()
}

func (e *Engine) statefulIDs() (ids []string) {
	for _, link := range e.chain.Links {
		if isStateful(link) {
			ids = append(ids, link.ID)
		}
	}
	return ids
}

func (e *Engine) checkResetNames(stored []string) error {
	known := slices.Concat(stored, e.savedSteps())
	for _, link := range e.chain.Links {
		known = append(known, link.ID)
	}
	for _, t := range e.pipeline.Tables {
		known = append(known, t.Name)
	}
	for _, in := range e.pipeline.Inputs {
		known = append(known, in.Name)
	}
	for _, o := range e.pipeline.Outputs {
		known = append(known, o.Name)
	}
	for _, name := range e.options.Reset {
		if slices.Contains(known, name) {
			continue
		}
		hint := ""
		if nearest, ok := config.Nearest(name, known); ok {
			hint = fmt.Sprintf("; did you mean %q?", nearest)
		}
		return config.Problems{config.Problemf(e.pipeline, "", "--reset %s names no step, table, input or output%s", name, hint)}
	}
	return nil
}

// applyEdit discards what was reset, and the rows of tables that are gone. The
// changes to the store take effect with the run's first commit.
func (e *Engine) applyEdit(s *storage) error {
	for _, space := range s.store.Spaces() {
		if slices.Contains(s.reset, space) {
			if err := s.store.Drop(space); err != nil {
				return err
			}
		}
	}
	if asked := strings.Join(e.options.Reset, "\n"); asked != string(s.store.Meta(resetName)) {
		s.store.SetMeta(resetName, []byte(asked))
	}
	for _, t := range e.pipeline.Tables {
		s.store.SetMeta(tableName(t.Name), []byte(e.identityOfTable(&t)))
	}
	e.rememberDescription(s.store)
	kept, err := os.ReadDir(filepath.Join(s.dir, tablesFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range kept {
		wanted := slices.ContainsFunc(e.pipeline.Tables, func(t config.Table) bool {
			return folderName(t.Name) == folder.Name() && !slices.Contains(s.reset, t.Name)
		})
		if !wanted && err == nil {
			err = os.RemoveAll(filepath.Join(s.dir, tablesFolder, folder.Name()))
		}
	}
	return err
}

// CheckEdit says what running the pipeline would do to the state in StateDir,
// one finding a line, and changes nothing. Its error is the one that Run would give.
func (e *Engine) CheckEdit(ctx context.Context) ([]string, error) {
	findings, err := e.checkFolder()
	if err != nil || e.pipeline.Runner != "kafka" {
		return findings, err
	}
	more, err := e.checkKafkaState(ctx)
	return append(findings, more...), err
}

func (e *Engine) checkFolder() (findings []string, err error) {
	dir := e.stateDir()
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && e.pipeline.Runner == "kafka" {
		return nil, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return []string{fmt.Sprintf("there is no state in %s yet, so a run starts afresh", dir)}, nil
	}
	db, err := state.OpenReadOnly(dir)
	if errors.Is(err, state.ErrLocked) && e.pipeline.Runner == "kafka" {
		return nil, nil // it is a running instance's copy of the changelogs
	} else if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	store, err := db.Task(0)
	if err != nil {
		return nil, err
	}
	if _, err := e.checkRunner(dir, store); err != nil {
		return nil, err
	}
	if _, err := e.planEdit(store); err != nil {
		return nil, err
	}
	for _, id := range e.statefulIDs() {
		if slices.Contains(store.Spaces(), id) {
			findings = append(findings, fmt.Sprintf("step %s keeps its state", id))
		}
	}
	for _, t := range e.pipeline.Tables {
		if was := store.Meta(tableName(t.Name)); was != nil && string(was) != e.identityOfTable(&t) {
			findings = append(findings, fmt.Sprintf("table %s has another source or key, and will be loaded afresh", t.Name))
		}
	}
	if e.pipeline.Runner == "kafka" {
		return findings, nil
	}
	return append(findings, "no state is orphaned"), nil
}
