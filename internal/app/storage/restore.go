package storage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"example.com/garnish/internal/app/cleanup"
	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/s3"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
)

// The store has a savepoint's receipt under one name while it is being restored,
// and under the other from then on.
const (
	restoringName = "restoring"
	restoredName  = "restored"
)

// Restore is an order to start empty state from a savepoint, once.
type Restore struct {
	Order *savepoint.Order

	edit Edit
	dir  string // of the state, or "" if none is kept
}

// OpenRestore checks all of the savepoint at path, before anything is changed.
// The state will be in dir, which is "" if none is kept.
func OpenRestore(ctx context.Context, path, dir string, edit Edit, closers *cleanup.Stack) (*Restore, error) {
	r := &Restore{edit: edit, dir: dir}
	r.Order = &savepoint.Order{Path: path, Admit: r.admit, Announce: r.announce}
	content, err := r.open(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && dir != "":
		return r, nil // it may have acted, and been cleared away
	case errors.Is(err, fs.ErrNotExist):
		return nil, r.admit(true)
	case err != nil:
		return nil, err
	}
	closers.Push(content.Close)
	r.Order.File, err = checkSavepoint(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.edit.Saved = r.Order.File.Steps.IDs()
	return r, nil
}

// Edit returns the edit that OpenRestore was given, which now knows the savepoint's steps.
func (r *Restore) Edit() Edit { return r.edit }

// content is a savepoint's bytes.
type content interface {
	fs.File
	io.ReaderAt
}

// open copies a savepoint that is in S3, since it is read more than once.
func (r *Restore) open(ctx context.Context, path string) (opened content, err error) {
	if !s3url.Is(path) {
		return os.Open(path)
	}
	p := r.edit.Plan
	at, err := s3url.Parse(path)
	if err != nil {
		return nil, p.Problemf("", "--from: %v", err)
	}
	client, err := s3.New(config.S3Of(p.Pipeline, nil))
	if err != nil {
		return nil, err
	}
	err = wait.Retry(ctx, p.Log, "the savepoint", func() (err error) {
		opened, err = client.Download(ctx, at)
		return err
	})
	return opened, err
}

func checkSavepoint(content content) (*savepoint.File, error) {
	info, err := content.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("a savepoint is one plain file, which garnish savepoint makes")
	}
	return savepoint.Open(content, info.Size())
}

// admit is the Order's Admit.
func (r *Restore) admit(empty bool) error {
	p := r.edit.Plan
	path := r.Order.Path
	switch {
	case r.Order.File == nil:
		return p.Problemf("", "--from %s: there is no such file", path)
	case !empty && p.OnKafka():
		return p.Problemf("kafka.group",
			"--from needs empty state, and group %s has state in Kafka; set another kafka.group, or leave --from out to go on from that state", p.Pipeline.Kafka.Group)
	case !empty:
		return p.Problemf("",
			"--from needs empty state, and the state in %s is not; give a new --state (and a new kafka.group, if an output is a topic), or leave --from out to go on from that state", r.dir)
	}
	var problems config.Problems
	for _, saved := range r.Order.File.Steps {
		now, found := p.Describe().Steps.Find(saved.ID)
		otherKind := saved.Kind != now.Kind && (saved.Kind != "" || now.Parks())
		if (!found || otherKind) && !slices.Contains(r.edit.Reset, saved.ID) {
			problems = append(problems, config.Problemf(p.Pipeline, "steps",
				"step %s has state or parked events in %s, and this pipeline would orphan them; put the step back as it was, give the edited step that as its name, or discard them with --reset %[1]s",
				saved.ID, path))
		}
	}
	if problems != nil {
		return problems
	}
	return r.edit.CheckResetNames(nil)
}

// announce says what a restore has left out, too.
func (r *Restore) announce() {
	p := r.edit.Plan
	saved := r.Order.File
	p.Log.Info(fmt.Sprintf("starting from the savepoint %s, taken at %s", r.Order.Path, saved.Taken.Format("2006-01-02 15:04:05 MST")))
	if p.OnKafka() && len(saved.Tables) > 0 {
		p.Log.Warn("the Kafka runner reads tables from their sources, so it does not use the savepoint's history of " + strings.Join(saved.Tables, ", "))
	}
	for _, in := range p.Pipeline.Inputs {
		if saved.Progress != nil && r.lacksPosition(&in) {
			p.Log.Warn(fmt.Sprintf("the savepoint has no position for input %s, which is read as in a first run", in.Name))
		}
	}
}

func (r *Restore) lacksPosition(in *config.Input) bool {
	p := r.edit.Plan
	traits := connectors.TraitsOf(&in.Source)
	isOfInput := func(old savepoint.Input) bool {
		if old.Topic != "" {
			return traits.Topics && connectors.Selection(p.Pipeline, &in.Source).Has(old.Topic)
		}
		return !traits.Topics && (old.Name == in.Name || old.Identity == p.IdentityOfInput(in))
	}
	return !traits.Unrepeatable && !slices.ContainsFunc(r.Order.File.Progress.Inputs, isOfInput)
}

// RequireWhole refuses a store whose restore was interrupted.
func RequireWhole(dir string, store *state.Store) error {
	var begun savepoint.Receipt
	if json.Unmarshal(store.Meta(restoringName), &begun) != nil {
		return store.Err()
	}
	return fmt.Errorf("the state in %s was being restored when its run ended; run again with --from %s", dir, begun.Path)
}

// Apply carries out the order on the local runner, unless that has been done. Positions come in
// the last commit, so a store that has none is empty, or partly restored.
func (r *Restore) Apply(ctx context.Context, s *Storage) error {
	var done savepoint.Receipt
	if json.Unmarshal(s.Store.Meta(restoredName), &done) == nil && r.Order.Repeats(done) {
		return nil
	}
	begun := s.Store.Meta(restoringName) != nil
	empty := !local.HasCheckpoint(s.Store) && len(s.Store.Spaces()) == 0
	if err := r.admit(begun || empty); err != nil {
		return err
	}
	r.announce()
	receipt, _ := json.Marshal(r.Order.Receipt()) // strings always encode
	t := s.Task(ctx, r.edit.Plan.Chain)
	for _, id := range r.edit.Reset {
		delete(t.Steps, id)
	}
	s.Store.SetMeta(restoringName, receipt)
	if err := cmp.Or(t.Empty(), t.Commit()); err != nil {
		return err
	}
	saved := r.Order.File
	err := saved.RestoreTables(TablesDir(s.Dir))
	if err == nil {
		err = t.Load(ctx, saved.Records)
	}
	if err == nil {
		err = local.StartFrom(s.Store, cmp.Or(saved.Progress, new(savepoint.Progress)))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.Order.Path, err)
	}
	s.Store.SetMeta(restoringName, nil)
	s.Store.SetMeta(restoredName, receipt)
	r.edit.Plan.Describe().SaveTo(s.Store)
	return t.Commit()
}
