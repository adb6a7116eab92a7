package connectors

import (
	"context"
	"time"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
)

// objectCadence is slower than that of files, since each listing is paid for.
var objectCadence = load.Cadence{Every: 5 * time.Second, Soonest: time.Second, Costly: true}

// objectKind is files in S3, as a source.
type objectKind struct{}

func (objectKind) reads(src *config.Source) bool { return s3url.Is(src.File) }

func (objectKind) traits(src *config.Source) Traits {
	return Traits{Kind: "s3", Log: src.Follow, Cadence: objectCadence}
}

// identity leaves out the endpoint, which may be another way to the same bucket.
func (objectKind) identity(src *config.Source, _ string) Identity { return Identity{File: src.File} }

func (objectKind) open(o *Opener, r request) (source.Source, error) { return o.objects(r), nil }

// objects leaves the outages of a table to its feed, which reports them and keeps the last good rows.
func (o *Opener) objects(r request) *file.Objects {
	if r.role == asTable {
		return file.NewObjects(r.Source, file.Options{Whole: true, Once: true})
	}
	persist := func(ctx context.Context, try func() error) error { return o.Retry.Do(ctx, o.Log, r.title(), try) }
	return file.NewObjects(r.Source, file.Options{Once: o.Once || r.role == asHistory, Persist: persist})
}
