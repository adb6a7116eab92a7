package monitor

import (
	"context"
	"errors"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/task/operator"
)

// Result is where an event would end.
type Result = explain.Result

// Enrich returns what would come of an event. With an ElsewhereError comes an *explain.UnfinishedError.
func (a *Asker) Enrich(ctx context.Context, q Question) ([]Result, error) {
	return a.enrich(ctx, func(ctx context.Context, e explain.Enricher) ([]Result, error) { return e.Enrich(ctx, q) })
}

// Resume is Enrich for an event that another instance has begun with.
func (a *Asker) Resume(ctx context.Context, from explain.Progress) ([]Result, error) {
	return a.enrich(ctx, func(ctx context.Context, e explain.Enricher) ([]Result, error) { return e.Resume(ctx, from) })
}

func (a *Asker) enrich(ctx context.Context, walk func(context.Context, explain.Enricher) ([]Result, error)) (results []Result, err error) {
	err = a.whileShown(ctx, func(ctx context.Context) error {
		twin, err := a.run.twin.get(a.plan)
		if err != nil {
			return err
		}
		visit := func(link int, key []byte, use func(explain.Host) error) error { return a.visit(ctx, link, key, use) }
		results, err = walk(ctx, explain.Enricher{Twin: twin, Tables: a.run.tables, Visit: visit})
		return err
	})
	_, wrong := errors.AsType[*explain.QuestionError](err)
	switch {
	case wrong:
		return nil, kindError{err, ErrBadRequest}
	case errors.Is(err, operator.ErrUnready):
		return nil, errorOf(ErrMoving, "%v; ask again", err)
	}
	return results, err
}
