package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/runner/local"
	"example.com/garnish/internal/spec"
	"example.com/garnish/internal/state"
)

const (
	tablesFolder = "tables"
	runnerFile   = "RUNNER"
	resetName    = "reset"
)

func tableName(table string) string { return "table " + table }

// storage is where a run keeps its state and its tables.
type storage struct {
	dir     string
	durable bool // else dir is temporary, and may not exist yet
	db      *state.DB
	store   *state.Store // nil if nothing needs one
	reset   []string     // the names given to Reset that have yet to act

	topics    topicOutputs
	publisher local.Publisher // nil unless the local runner writes to topics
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
	if e.options.StateDir != "" || !e.live || e.piped() || e.trial {
		return e.options.StateDir
	}
	return filepath.Join(spec.Dir(e.pipeline), ".garnish", folderName(e.pipeline.Name))
}

func (e *Engine) openStorage(ctx context.Context) (*storage, error) {
	s := &storage{dir: e.stateDir()}
	if s.durable = s.dir != ""; !s.durable {
		e.makeTemporary(s)
		if !e.stateful() {
			if err := e.checkResetNames(nil); err != nil {
				return nil, err
			}
			return s, e.openPublisher(ctx, s)
		}
	}
	err := e.openState(s)
	if err != nil {
		return nil, err
	}
	if err := e.openPublisher(ctx, s); err != nil {
		return nil, err
	}
	if s.reset, err = e.planEdit(s.store); err != nil {
		return nil, err
	}
	return s, e.applyEdit(s)
}

func (e *Engine) openState(s *storage) (err error) {
	if s.db, err = state.Open(s.dir, state.Options{MemoryBytes: e.shares.State, Scratch: !s.durable}); err != nil {
		return err
	}
	e.onClose(s.db.Close)
	if s.store, err = s.db.Task(0); err != nil || !s.durable {
		return err
	}
	if claimed, err := e.checkRunner(s.dir, s.store); err != nil {
		return err
	} else if !claimed {
		if err := os.WriteFile(filepath.Join(s.dir, runnerFile), []byte(e.pipeline.Runner+"\n"), 0o666); err != nil {
			return err
		}
	}
	if e.live {
		e.options.Log.Info(fmt.Sprintf("running on the %s runner, with state in %s", e.pipeline.Runner, s.dir))
	}
	return nil
}

// checkRunner refuses the other runner's state, and reports whether the folder
// names this one. The name is kept outside the store, which a journal may wipe.
func (e *Engine) checkRunner(dir string, store *state.Store) (claimed bool, err error) {
	text, err := os.ReadFile(filepath.Join(dir, runnerFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	maker := strings.TrimSpace(string(text))
	if claimed = maker != ""; !claimed && local.HasCheckpoint(store) {
		maker = "local"
	}
	if maker != "" && maker != e.pipeline.Runner {
		return false, spec.Problems{spec.Problemf(e.pipeline, "runner",
			"the state in %s was made by the %s runner, and this pipeline runs on the %s runner; set runner: %[2]s, or start afresh with another --state",
			dir, maker, e.pipeline.Runner)}
	}
	return claimed, nil
}

func (e *Engine) makeTemporary(s *storage) {
	s.dir = filepath.Join(os.TempDir(), "garnish-"+rand.Text())
	e.onClose(func() error { return os.RemoveAll(s.dir) })
}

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
	reset, done := e.pendingResets(store), doneResets(store)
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
