package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/table/mmdb"
)

// Files is a source whose content is read in place, and not as records.
type Files interface {
	// Changed returns the files' paths and a stamp of their content, or
	// source.ErrUnchanged if the stamp is still have.
	Changed(ctx context.Context, have string) (paths []string, stamp string, err error)
	// ReadFile returns all of one of them, or source.ErrUnsettled if it changes meanwhile.
	ReadFile(ctx context.Context, path string) ([]byte, error)
}

// geoTable is a MaxMind database, which is its own index.
type geoTable struct {
	file     Files
	database atomic.Pointer[mmdb.Database]
	stamp    string
	refusal  error // why the file with that stamp was not taken in

	reloads, refused atomic.Int64
}

// NewMaxMind returns the feed of a table that is a MaxMind database.
func NewMaxMind(use *catalog.TableUse, files Files, cadence Cadence, log *slog.Logger) *Feed {
	return newFeed(use, &geoTable{file: files}, cadence, log)
}

func (g *geoTable) refresh(ctx context.Context) error {
	paths, stamp, err := g.file.Changed(ctx, g.stamp)
	if errors.Is(err, source.ErrUnchanged) {
		return g.refusal
	}
	if err != nil {
		return err
	}
	if len(paths) != 1 {
		return fmt.Errorf("a MaxMind table is one file, and %d match", len(paths))
	}
	stored, err := g.file.ReadFile(ctx, paths[0])
	if err != nil {
		return err
	}
	database, err := mmdb.Open(paths[0], stored)
	g.stamp, g.refusal = stamp, err
	if err != nil {
		g.refused.Add(1)
	} else if g.database.Swap(database) != nil {
		g.reloads.Add(1)
	}
	return err
}

func (g *geoTable) view() table.View { return g.database.Load() }

func (g *geoTable) shape(int64) (*shape.Shape, error) {
	columns := new(shape.Shape)
	for _, column := range g.database.Load().Columns() {
		columns.At(column)
	}
	return columns, nil
}

func (g *geoTable) hasColumn(string) (bool, error) { return true, nil }

func (g *geoTable) report(figures *report.Table) {
	if database := g.database.Load(); database != nil {
		figures.Bytes = database.Size()
	}
	figures.Reloads = g.reloads.Load()
	figures.Refused = g.refused.Load()
}

func (g *geoTable) close() error { return nil }
