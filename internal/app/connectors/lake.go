package connectors

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"example.com/garnish/internal/base/compressed"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/lake"
	"example.com/garnish/internal/connect/s3"
)

// defaultRoll is for a series that has no roll setting.
var defaultRoll = &config.Roll{Every: time.Minute, Size: 128 << 20}

// lakeKind is the files that are written whole: a series, or one of Parquet.
type lakeKind struct{}

func (lakeKind) writes(out *config.Output) bool {
	return config.WritesSeries(out) || out.Format == "parquet"
}

func (lakeKind) outputTraits(out *config.Output) OutputTraits {
	series := config.SeriesOf(out)
	switch {
	case s3url.Is(out.File):
		return OutputTraits{Kind: "s3"}
	case series != nil:
		return OutputTraits{Kind: "file", Path: series.Sample()}
	}
	return OutputTraits{Kind: "file", Path: out.File}
}

func (lakeKind) prepare(_ context.Context, o *Opener, outputs *Outputs, number int) (err error) {
	settings := &o.Pipeline.Outputs[number]
	entry := &outputs.All[number]
	entry.Identity = settings.File
	if !s3url.Is(settings.File) {
		entry.Identity = identityOfPath(settings.File, config.Dir(o.Pipeline))
	}
	if !config.WritesSeries(settings) {
		entry.Destination = lake.NewSingle(settings.File, settings.Columns)
		return nil
	}
	store, err := o.storeOf(settings)
	if err != nil {
		return fmt.Errorf("output %s: %w", settings.Name, err)
	}
	roll := cmp.Or(settings.Roll, defaultRoll)
	entry.Destination = lake.NewSeries(lake.Options{
		Pattern: config.SeriesOf(settings),
		Store:   store,
		Format: lake.Format{
			Name:         settings.Format,
			Compression:  compressed.ByExtension(settings.File),
			Columns:      settings.Columns,
			KeepFormulas: settings.Formulas == "keep",
		},
		Every:  roll.Every,
		Size:   roll.Size,
		Inputs: func() lake.Inputs { return describeInputs(o.Pipeline, settings.Name) },
		Log:    o.Log,
	})
	return nil
}

func (o *Opener) storeOf(settings *config.Output) (lake.Store, error) {
	if !s3url.Is(settings.File) {
		return lake.Disk(config.SeriesOf(settings)), nil
	}
	client, err := s3.New(config.S3Of(o.Pipeline, settings.S3))
	if err != nil {
		return nil, err
	}
	return lake.S3(client, config.SeriesOf(settings))
}

// describeInputs leaves out those whose events no other run can have read.
func describeInputs(p *config.Pipeline, output string) lake.Inputs {
	var files, others []string
	for _, in := range p.Inputs {
		if IsPipe(p, in.Source) || in.Start == "latest" {
			continue
		}
		paths, _ := LocalFiles(p, in.Source)
		for _, path := range paths {
			absolute, _ := filepath.Abs(path) // the file has just been found
			files = append(files, absolute)
		}
		if len(paths) == 0 || config.Live(p) {
			others = append(others, fmt.Sprint(IdentityOf(p, &in.Source)))
		}
	}
	return lake.DescribeInputs(p.Name+"/"+output, files, others)
}
