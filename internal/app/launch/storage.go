package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/state"
)

const (
	tablesFolder = "tables"
	runnerFile   = "RUNNER"
)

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
	return filepath.Join(config.Dir(e.pipeline), ".garnish", folderName(e.pipeline.Name))
}

func (e *Engine) openStorage(ctx context.Context) (*storage, error) {
	s := &storage{dir: e.stateDir()}
	s.durable = s.dir != ""
	if !s.durable {
		e.makeTemporary(s)
		if !e.stateful() {
			if err := e.checkResetNames(nil); err != nil {
				return nil, err
			}
			s.reset = e.options.Reset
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
	if err := e.restoreLocally(ctx, s); err != nil {
		return nil, err
	}
	s.reset, err = e.planEdit(s.store)
	if err != nil {
		return nil, err
	}
	return s, e.applyEdit(s)
}

func (e *Engine) openState(s *storage) (err error) {
	s.db, err = state.Open(s.dir, state.Options{MemoryBytes: e.shares.State, Scratch: !s.durable})
	if err != nil {
		return err
	}
	e.onClose(s.db.Close)
	s.store, err = s.db.Task(0)
	if err != nil || !s.durable {
		return err
	}
	if claimed, err := e.checkRunner(s.dir, s.store); err != nil {
		return err
	} else if !claimed {
		if err := os.WriteFile(filepath.Join(s.dir, runnerFile), []byte(e.pipeline.Runner+"\n"), 0o600); err != nil {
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
	claimed = maker != ""
	if !claimed && local.HasCheckpoint(store) {
		maker = "local"
	}
	if maker != "" && maker != e.pipeline.Runner {
		return false, config.Problems{config.Problemf(e.pipeline, "runner",
			"the state in %s was made by the %s runner, and this pipeline runs on the %s runner; set runner: %[2]s, or start afresh with another --state",
			dir, maker, e.pipeline.Runner)}
	}
	return claimed, nil
}

func temporaryName() string { return filepath.Join(os.TempDir(), "garnish-"+rand.Text()) }

func (e *Engine) makeTemporary(s *storage) {
	s.dir = temporaryName()
	e.onClose(func() error { return os.RemoveAll(s.dir) })
}
