package load

import (
	"context"
	"log/slog"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/ondemand"
)

// onDemandTable is a table that asks its source per key. It is always current, to
// within the time for which it caches answers.
type onDemandTable struct{ cache *ondemand.Cache }

// NewOnDemand returns the feed of a table that is asked per key, until ctx ends.
func NewOnDemand(ctx context.Context, use *catalog.TableUse, fetcher connector.Fetcher, maxBytes int64, policy wait.Policy, log *slog.Logger) (*Feed, error) {
	layout := config.SourceLayout(&use.Spec.Source)
	rows, err := intake.New(use.Spec.Name, &use.Spec.Source, layout)
	if err != nil {
		return nil, err
	}
	batch := event.NewBatch(layout)
	cache := ondemand.New(ctx, ondemand.Config{
		Name: "table " + use.Spec.Name, Fetcher: fetcher, Key: use.Spec.Key, Normalize: use.Normalize,
		Settings: *use.Spec.OnDemand, MaxBytes: maxBytes, Loose: use.Spec.SQL != nil, Retry: policy, Log: log,
		Shape: func(row []byte) ([]byte, error) {
			batch.Reset()
			e := batch.Add()
			rows.Read(e, &source.Record{JSON: row}, nil)
			if e.Fate != event.Active {
				return nil, e.Err
			}
			return e.JSON(), nil
		},
	})
	return newFeed(use, onDemandTable{cache}, Cadence{Every: time.Second, Soonest: 20 * time.Millisecond}, log), nil
}

func (onDemandTable) refresh(context.Context) error     { return nil }
func (a onDemandTable) view() table.View                { return a.cache.View() }
func (onDemandTable) shape(int64) (*shape.Shape, error) { return new(shape.Shape), nil }
func (onDemandTable) hasColumn(string) (bool, error)    { return true, nil }
func (onDemandTable) report(*report.Table)              {}
func (onDemandTable) close() error                      { return nil }
