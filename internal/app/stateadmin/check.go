package stateadmin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"example.com/garnish/connector"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/state"
)

// CheckEdit says what running a pipeline would do to the state in dir, one finding
// a line, and changes nothing. Its error is the one that a run would give.
func CheckEdit(ctx context.Context, p *plan.Plan, dir string) (findings []string, err error) {
	findings, err = checkFolder(p, dir)
	if err != nil || !p.OnKafka() {
		return findings, err
	}
	a := archiveOf(p, dir)
	err = a.use(func() error {
		more, err := a.checkChangelogs(ctx)
		findings = append(findings, more...)
		return err
	})
	return findings, err
}

func checkFolder(p *plan.Plan, dir string) (findings []string, err error) {
	_, err = os.Stat(dir)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case absent && p.OnKafka():
		return nil, nil
	case absent:
		return []string{fmt.Sprintf("there is no state in %s yet, so a run starts afresh", dir)}, nil
	}
	db, err := state.OpenReadOnly(dir)
	if errors.Is(err, state.ErrLocked) && p.OnKafka() {
		return nil, nil // it is a running instance's copy of the changelogs
	} else if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	store, err := db.Task(0)
	if err != nil {
		return nil, err
	}
	if err := storage.CheckRunner(p, dir, store); err != nil {
		return nil, err
	}
	edit := storage.Edit{Plan: p}
	if _, err := edit.Check(store); err != nil {
		return nil, err
	}
	for _, id := range p.StatefulIDs() {
		if slices.Contains(store.Spaces(), id) {
			findings = append(findings, fmt.Sprintf("step %s keeps its state", id))
		}
	}
	for _, table := range edit.ChangedTables(store) {
		findings = append(findings, fmt.Sprintf("table %s has another source or key, and will be loaded afresh", table))
	}
	if p.OnKafka() {
		return findings, nil
	}
	return append(findings, "no state is orphaned"), nil
}

// checkChangelogs is for the state in Kafka, which may be in use.
func (a *Archive) checkChangelogs(ctx context.Context) (findings []string, err error) {
	archive, err := a.openKafkaArchive(ctx)
	if err != nil {
		return nil, err
	}
	contents, err := archive.Read(ctx, false)
	if _, outage := errors.AsType[*connector.OutageError](err); outage {
		return []string{a.plan.Redact(fmt.Sprintf("the steps' state is in Kafka and was not read (%v); a run checks it as it starts, and exits 2 if any would be orphaned", err))}, nil
	} else if err != nil {
		return nil, err
	}
	if problems := archive.Orphans(); problems != nil {
		return nil, problems
	}
	for _, s := range contents.Steps(nil) {
		findings = append(findings, fmt.Sprintf("step %s keeps its state", s.ID))
	}
	return append(findings, "no state in Kafka is orphaned"), nil
}
