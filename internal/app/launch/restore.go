package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
)

// The store has a savepoint's receipt under one name while it is being restored,
// and under the other from then on.
const restoringName, restoredName = "restoring", "restored"

// openSavepoint checks all of the savepoint in From, before anything is changed.
// The result must be called when the run is over.
func (e *Engine) openSavepoint() (release func(), err error) {
	path := e.options.From
	if path == "" {
		return func() {}, nil
	}
	e.from = &savepoint.Order{Path: path, Admit: e.admitSavepoint, Announce: e.announceRestore}
	content, err := os.Open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && e.stateDir() != "":
		return func() {}, nil // it may have acted, and been cleared away
	case errors.Is(err, fs.ErrNotExist):
		return nil, e.admitSavepoint(true)
	case err != nil:
		return nil, err
	}
	e.from.File, err = checkSavepoint(content)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), content.Close())
	}
	temporary := ""
	if e.stateDir() == "" { // positions are kept only in a state folder
		temporary = temporaryName()
		e.options.StateDir = temporary
	}
	return func() { _, _ = content.Close(), os.RemoveAll(temporary) }, nil
}

func checkSavepoint(content *os.File) (*savepoint.File, error) {
	info, err := content.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("a savepoint is one plain file, which garnish savepoint makes")
	}
	return savepoint.Open(content, info.Size())
}

// savedSteps returns the IDs of the steps that have state in the savepoint.
func (e *Engine) savedSteps() []string {
	if e.from == nil || e.from.File == nil {
		return nil
	}
	return e.from.File.Steps.IDs()
}

// admitSavepoint is the Order's Admit.
func (e *Engine) admitSavepoint(empty bool) error {
	p, path := e.pipeline, e.from.Path
	switch {
	case e.from.File == nil:
		return config.Problems{config.Problemf(p, "", "--from %s: there is no such file", path)}
	case !empty && p.Runner == "kafka":
		return config.Problems{config.Problemf(p, "kafka.group",
			"--from needs empty state, and group %s has state in Kafka; set another kafka.group, or leave --from out to go on from that state", p.Kafka.Group)}
	case !empty:
		return config.Problems{config.Problemf(p, "",
			"--from needs empty state, and the state in %s is not; give a new --state (and a new kafka.group, if an output is a topic), or leave --from out to go on from that state", e.stateDir())}
	}
	var problems config.Problems
	for _, saved := range e.from.File.Steps {
		now, found := e.describe().Steps.Find(saved.ID)
		if (!found || saved.Kind != now.Kind && (saved.Kind != "" || now.Parks())) && !slices.Contains(e.options.Reset, saved.ID) {
			problems = append(problems, config.Problemf(p, "steps",
				"step %s has state or parked events in %s, and this pipeline would orphan them; put the step back as it was, give the edited step that as its name, or discard them with --reset %[1]s",
				saved.ID, path))
		}
	}
	if problems != nil {
		return problems
	}
	return e.checkResetNames(nil)
}

// announceRestore says what a restore has left out, too.
func (e *Engine) announceRestore() {
	saved, log := e.from.File, e.options.Log
	log.Info(fmt.Sprintf("starting from the savepoint %s, taken at %s", e.from.Path, saved.Taken.Format("2006-01-02 15:04:05 MST")))
	if e.pipeline.Runner == "kafka" && len(saved.Tables) > 0 {
		log.Warn("the Kafka runner reads tables from their sources, so it does not use the savepoint's history of " + strings.Join(saved.Tables, ", "))
	}
	for _, in := range e.pipeline.Inputs {
		if saved.Progress != nil && in.File != standardStream && !slices.ContainsFunc(saved.Progress.Inputs, func(old savepoint.Input) bool {
			if config.ReadsTopics(&in.Source) {
				return old.Topic != "" && e.selection(&in.Source).Has(old.Topic)
			}
			return old.Topic == "" && (old.Name == in.Name || old.Identity == e.definition(&config.Table{Source: in.Source}))
		}) {
			log.Warn(fmt.Sprintf("the savepoint has no position for input %s, which is read as in a first run", in.Name))
		}
	}
}

// requireWhole refuses a store whose restore was interrupted.
func requireWhole(dir string, store *state.Store) error {
	var begun savepoint.Receipt
	if json.Unmarshal(store.Meta(restoringName), &begun) != nil {
		return store.Err()
	}
	return fmt.Errorf("the state in %s was being restored when its run ended; run again with --from %s", dir, begun.Path)
}

// restoreLocally carries out From, unless that has been done. Positions come in
// the last commit, so a store that has none is empty, or partly restored.
func (e *Engine) restoreLocally(ctx context.Context, s *storage) error {
	if e.from == nil {
		return requireWhole(s.dir, s.store)
	}
	var done savepoint.Receipt
	if json.Unmarshal(s.store.Meta(restoredName), &done) == nil && e.from.Repeats(done) {
		return nil
	}
	begun := s.store.Meta(restoringName) != nil
	if err := e.from.Admit(begun || !local.HasCheckpoint(s.store) && len(s.store.Spaces()) == 0); err != nil {
		return err
	}
	e.announceRestore()
	receipt, _ := json.Marshal(e.from.Receipt()) // strings always encode
	t := e.localTask(ctx, s)
	for _, id := range e.options.Reset {
		delete(t.Steps, id)
	}
	s.store.SetMeta(restoringName, receipt)
	if err := cmp.Or(t.Empty(), t.Commit()); err != nil {
		return err
	}
	saved := e.from.File
	err := saved.RestoreTables(filepath.Join(s.dir, tablesFolder))
	if err == nil {
		err = t.Load(ctx, saved.Records)
	}
	if err == nil {
		err = local.StartFrom(s.store, cmp.Or(saved.Progress, new(savepoint.Progress)))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.from.Path, err)
	}
	s.store.SetMeta(restoringName, nil)
	s.store.SetMeta(restoredName, receipt)
	e.rememberDescription(s.store)
	return t.Commit()
}

// localTask returns the one task of the local runner.
func (e *Engine) localTask(ctx context.Context, s *storage) savepoint.Task {
	t := savepoint.Task{Store: s.store, Steps: savepoint.StatefulSteps(e.chain.Links), Layout: e.chain.Env.Layout}
	t.Commit = func() error {
		if s.publisher != nil {
			return s.publisher.Commit(ctx)
		}
		return s.store.Commit(true)
	}
	return t
}
