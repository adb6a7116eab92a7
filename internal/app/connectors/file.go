package connectors

import (
	"context"
	"os"
	"time"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
)

var (
	fileCadence   = load.Cadence{Every: 200 * time.Millisecond, Soonest: 20 * time.Millisecond}
	followCadence = load.Cadence{Every: 10 * time.Millisecond}
)

// fileKind is files, pipes and the standard streams.
type fileKind struct{}

func (fileKind) reads(*config.Source) bool  { return true }
func (fileKind) writes(*config.Output) bool { return true }

func (fileKind) traits(src *config.Source) Traits {
	traits := Traits{Kind: "file", Log: src.Follow, Unrepeatable: src.File == StandardStream, Files: src.File, Cadence: fileCadence}
	if src.Follow {
		traits.Cadence = followCadence
	}
	return traits
}

func (fileKind) identity(src *config.Source, dir string) Identity {
	return Identity{File: identityOfPath(src.File, dir)}
}

func (fileKind) open(o *Opener, r request) (source.Source, error) {
	return o.files(r.Source, r.role == asTable), nil
}

// Files returns the events of a source that is files, on this machine or in S3: all of
// them as one source, and each file's. The latter are nil unless all are there and can be read twice.
func (o *Opener) Files(ctx context.Context, src config.Source) (all source.Source, each []source.Source) {
	if s3url.Is(src.File) && !o.Offline {
		objects := o.objects(request{Source: src, role: asInput, name: src.File})
		each, _ = objects.Each(ctx) // whoever needs the events reports that
		return objects, each
	}
	paths, _ := LocalFiles(o.Pipeline, src)
	for _, path := range paths {
		one := src
		one.File = path
		each = append(each, o.files(one, false))
	}
	return o.files(src, false), each
}

func (o *Opener) files(src config.Source, whole bool) *file.Source {
	src.Follow = src.Follow && config.Live(o.Pipeline)
	return file.NewSource(src, file.Options{Whole: whole, Once: o.Once, Stdin: o.Stdin})
}

func (fileKind) outputTraits(out *config.Output) OutputTraits {
	return OutputTraits{Kind: "file", Path: out.File}
}

func (fileKind) prepare(_ context.Context, o *Opener, outputs *Outputs, number int) error {
	settings := &o.Pipeline.Outputs[number]
	entry := &outputs.All[number]
	entry.File = file.Target{Path: settings.File, Array: settings.Format == "json"}
	entry.Identity = identityOfPath(settings.File, config.Dir(o.Pipeline))
	if settings.File == StandardStream {
		entry.Stream = o.Stdout
	}
	return nil
}

// OnDisk returns the files that a source of p needs, to be asked about and not
// read, or nil if it needs none.
func OnDisk(p *config.Pipeline, src config.Source) *file.Source {
	traits := TraitsOf(&src)
	switch {
	case traits.Database != "":
		src = config.Source{File: traits.Database}
	case traits.Files == "":
		return nil
	}
	src.Follow = src.Follow && config.Live(p)
	return file.NewSource(src, file.Options{})
}

// IsPipe reports whether what has been read from a source of p is gone from it, so
// that a stop must not drop it.
func IsPipe(p *config.Pipeline, src config.Source) bool {
	files := OnDisk(p, src)
	if files == nil {
		return TraitsOf(&src).Unrepeatable
	}
	return files.IsPipe()
}

// LocalFiles returns the files that hold the records of a source of p, with their
// total size, if all are there and can be read twice.
func LocalFiles(p *config.Pipeline, src config.Source) (paths []string, size int64) {
	if TraitsOf(&src).Files == "" {
		return nil, 0
	}
	paths, _ = OnDisk(p, src).Paths() // a pipeline may be checked away from its data
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || isStandardInput(info) {
			return nil, 0
		}
		size += info.Size()
	}
	return paths, size
}

func isStandardInput(info os.FileInfo) bool {
	stdin, err := os.Stdin.Stat()
	return err == nil && os.SameFile(stdin, info)
}
