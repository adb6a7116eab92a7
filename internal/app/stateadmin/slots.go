package stateadmin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/replication"
)

// Slots is the replication slots that a pipeline has in its databases, whichever of its runs made them.
type Slots struct{ plan *plan.Plan }

// Slot is one of them.
type Slot struct {
	replication.Slot
	Database string
}

// OpenSlots connects to nothing.
func OpenSlots(pipeline *config.Pipeline, options plan.Options) (*Slots, error) {
	p, err := plan.Compile(pipeline, options)
	if err != nil {
		return nil, err
	}
	return &Slots{plan: p}, nil
}

// eachDatabase visits those that are only queried too, since a table of theirs may once
// have been followed. The other slots count as the pipeline's.
func (s *Slots) eachDatabase(others []string, visit func(*replication.Admin) error) error {
	named := map[string][]string{}
	for _, src := range config.Sources(s.plan.Pipeline) {
		if src.SQL == nil || !config.IsPostgres(src.SQL.URL) {
			continue
		}
		slots := named[src.SQL.URL]
		if src.SQL.Slot != "" {
			slots = append(slots, src.SQL.Slot)
		}
		named[src.SQL.URL] = slots
	}
	if len(named) == 0 {
		return s.plan.Problemf("", "this pipeline reads no PostgreSQL database, so there is none to look for slots in")
	}
	var failures []error
	for _, url := range slices.Sorted(maps.Keys(named)) {
		admin, err := replication.NewAdmin(url, s.plan.Pipeline.Name, slices.Concat(named[url], others))
		if err == nil {
			err = errors.Join(visit(admin), admin.Close())
		}
		failures = append(failures, err)
	}
	return s.plan.RedactError(errors.Join(failures...))
}

// List returns the slots of the databases that answer, even with an error.
func (s *Slots) List(ctx context.Context) (all []Slot, err error) {
	err = s.eachDatabase(nil, func(admin *replication.Admin) error {
		slots, err := admin.Slots(ctx)
		for _, slot := range slots {
			// Two URLs may be of one database.
			if !slices.ContainsFunc(all, func(seen Slot) bool { return seen.Name == slot.Name && seen.Database == admin.Database() }) {
				all = append(all, Slot{Slot: slot, Database: admin.Database()})
			}
		}
		return err
	})
	return all, err
}

// Drop removes the slots with some names, or all, and with the last of them the publications.
// A name may also be one that Garnish made for a pipeline that has since been renamed.
// It returns what it has removed, even with an error.
func (s *Slots) Drop(ctx context.Context, names []string) (dropped []string, err error) {
	made := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !replication.IsMadeName(name) })
	unknown := slices.Clone(names)
	err = s.eachDatabase(made, func(admin *replication.Admin) error {
		slots, err := admin.Slots(ctx)
		if err != nil {
			return err
		}
		for _, slot := range slots {
			if len(names) > 0 && !slices.Contains(names, slot.Name) {
				continue
			}
			unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == slot.Name })
			if err := admin.DropSlot(ctx, slot.Name); err != nil {
				return err
			}
			dropped = append(dropped, "slot "+slot.Name)
		}
		publications, err := admin.DropPublications(ctx)
		for _, name := range publications {
			dropped = append(dropped, "publication "+name)
		}
		return err
	})
	if err == nil && len(unknown) > 0 {
		err = fmt.Errorf("the pipeline has no slot %q; garnish slots list shows those that it has", unknown[0])
	}
	return dropped, err
}
