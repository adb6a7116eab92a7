package replication

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/sql"
)

// Admin lists and removes what a pipeline has made in one database.
type Admin struct {
	db     session
	family string
	named  []string
}

// NewAdmin connects to nothing. The named slots count as the pipeline's too.
func NewAdmin(url, pipeline string, named []string) (*Admin, error) {
	server, err := sql.PostgresConfig(url)
	if err != nil {
		return nil, fmt.Errorf("sql.url: %w", err)
	}
	return &Admin{db: session{server: server}, family: Family(pipeline), named: named}, nil
}

// Database returns its name.
func (a *Admin) Database() string { return a.db.server.Database }

// IsMadeName reports whether a slot's name is one that Garnish makes, for any pipeline.
func IsMadeName(slot string) bool { return ofFamily.MatchString(slot) }

func (a *Admin) families() []string {
	families := []string{a.family}
	for _, slot := range a.named {
		families = append(families, familyOf(slot))
	}
	return families
}

// Slots returns the pipeline's slots.
func (a *Admin) Slots(ctx context.Context) ([]Slot, error) {
	slots, err := findSlots(ctx, &a.db, func(name string) bool {
		return slices.Contains(a.named, name) || slices.ContainsFunc(a.families(), func(family string) bool { return belongsTo(name, family) })
	})
	if err != nil {
		return nil, explain(ctx, err)
	}
	return slices.DeleteFunc(slots, func(s Slot) bool { return !s.Usable }), nil
}

// DropSlot refuses a slot that is in use.
func (a *Admin) DropSlot(ctx context.Context, name string) error {
	_, err := findIdleSlot(ctx, &a.db, name)
	if _, inUse := errors.AsType[*connector.OutageError](err); inUse {
		return fmt.Errorf("replication slot %s is in use; stop the pipeline first", name)
	}
	if err == nil {
		err = dropSlot(ctx, &a.db, name)
	}
	if err != nil {
		return explain(ctx, err)
	}
	return nil
}

const publicationsQuery = `SELECT to_json(pubname) FROM pg_catalog.pg_publication
	WHERE starts_with(pubname, $1) AND pubname ~ '^garnish_[^_]*_[^_]*_[0-9]+$' ORDER BY pubname`

// DropPublications removes those that Garnish has named, unless a slot is left, and returns their names.
func (a *Admin) DropPublications(ctx context.Context) (dropped []string, err error) {
	slots, err := a.Slots(ctx)
	if err != nil || len(slots) > 0 {
		return nil, err
	}
	for _, family := range a.families() {
		names, err := ask[string](ctx, &a.db, publicationsQuery, family+"_")
		if err != nil {
			return dropped, explain(ctx, err)
		}
		for _, name := range names {
			if _, err := a.db.query(ctx, "DROP PUBLICATION IF EXISTS "+sql.QuotePostgres(name)); err != nil {
				return dropped, explain(ctx, err)
			}
			dropped = append(dropped, name)
		}
	}
	return dropped, nil
}

// Close closes the connection.
func (a *Admin) Close() error {
	a.db.close()
	return nil
}
