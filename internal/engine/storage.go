package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/state"
)

const (
	tablesFolder = "tables"
	resetName    = "reset"
)

func tableName(table string) string { return "table " + table }

// storage is where a run keeps its state and its tables.
type storage struct {
	dir     string
	durable bool         // else dir is temporary, and may not exist yet
	store   *state.Store // nil if nothing needs one
	reset   []string     // the names given to Reset that have yet to act
}

func (s *storage) tableDir(name string) string {
	return filepath.Join(s.dir, tablesFolder, folderName(name))
}

// folderName is safe as one element of a path, whatever the name.
func folderName(name string) string {
	if escaped := url.QueryEscape(name); !strings.HasPrefix(escaped, ".") {
		return escaped
	}
	return "%2E" + url.QueryEscape(name[1:])
}

// stateDir returns "" if the run keeps no state for the next.
func (e *Engine) stateDir() string {
	piped := slices.ContainsFunc(e.pipeline.Inputs, func(in spec.Input) bool { return in.File == standardStream })
	if e.options.StateDir != "" || !e.live || piped || e.trial {
		return e.options.StateDir
	}
	return filepath.Join(spec.Dir(e.pipeline), ".garnish", folderName(e.pipeline.Name))
}

func (e *Engine) openStorage() (*storage, error) {
	s := &storage{dir: e.stateDir()}
	if s.durable = s.dir != ""; !s.durable {
		e.makeTemporary(s)
		if !e.stateful() {
			return s, e.checkResetNames(nil)
		}
	}
	db, err := state.Open(s.dir, state.Options{MemoryBytes: e.shares.State, Scratch: !s.durable})
	if err != nil {
		return nil, err
	}
	e.onClose(db.Close)
	if s.store, err = db.Task(0); err != nil {
		return nil, err
	}
	if s.durable && e.live {
		e.options.Log.Info("running on the local runner, with state in " + s.dir)
	}
	if s.reset, err = e.planEdit(s.store); err != nil {
		return nil, err
	}
	return s, e.applyEdit(s)
}

func (e *Engine) makeTemporary(s *storage) {
	s.dir = filepath.Join(os.TempDir(), "garnish-"+rand.Text())
	e.onClose(func() error { return os.RemoveAll(s.dir) })
}

// planEdit refuses a pipeline that would orphan state, and returns the names
// given to Reset that the last run did not already act on. So a supervisor that
// repeats the command does not repeat the reset.
func (e *Engine) planEdit(store *state.Store) (reset []string, err error) {
	done := strings.Split(string(store.Meta(resetName)), "\n")
	for _, name := range e.options.Reset {
		if !slices.Contains(done, name) {
			reset = append(reset, name)
		} else {
			e.options.Log.Warn(fmt.Sprintf("--reset %s acted in an earlier run and does nothing now; to have it act again, run once without it", name))
		}
	}
	spaces := store.Spaces()
	if err := e.checkResetNames(slices.Concat(spaces, done)); err != nil {
		return nil, err
	}
	var problems spec.Problems
	for _, space := range spaces {
		if !slices.Contains(reset, space) && !slices.Contains(e.statefulIDs(), space) {
			problems = append(problems, spec.Problemf(e.pipeline, "steps",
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
	known := stored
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
		if nearest, ok := spec.Nearest(name, known); ok {
			hint = fmt.Sprintf("; did you mean %q?", nearest)
		}
		return spec.Problems{spec.Problemf(e.pipeline, "", "--reset %s names no step, table, input or output%s", name, hint)}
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
	kept, err := os.ReadDir(filepath.Join(s.dir, tablesFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range kept {
		wanted := slices.ContainsFunc(e.pipeline.Tables, func(t spec.Table) bool {
			return folderName(t.Name) == folder.Name() && !slices.Contains(s.reset, t.Name)
		})
		if !wanted && err == nil {
			err = os.RemoveAll(filepath.Join(s.dir, tablesFolder, folder.Name()))
		}
	}
	return err
}
