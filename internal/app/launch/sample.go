package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/app/plan/names"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/table/load"
)

const (
	// namesSampled is how many events and rows show which names there are.
	namesSampled = 1000
	// Before a name is refused, so many bytes of each input's files are searched for it.
	bytesSearched = 256 << 20
)

// sampler reads the start of sources, to learn which names their records have.
type sampler struct {
	plan       *plan.Plan
	opener     *connectors.Opener
	chunkBytes int
}

func (j *Job) newSampler() sampler {
	return sampler{plan: j.plan, opener: j.newOpener(), chunkBytes: j.options.ChunkBytes}
}

// checkNames costs any reading only to a pipeline that it is about to refuse.
func (s sampler) checkNames(ctx context.Context, seen names.Evidence) (*names.Survey, error) {
	return s.plan.Names.Check(seen, func(suspects []string) error { return s.searchFiles(ctx, seen, suspects) })
}

// checkFileNames goes by the inputs that are files.
func (s sampler) checkFileNames(ctx context.Context, tables load.Set) (*names.Survey, error) {
	seen := names.Evidence{Inputs: map[string]*intake.Sample{}, Tables: tables, Rows: namesSampled}
	for i, in := range s.plan.Pipeline.Inputs {
		sample := s.plan.Inputs[i].Intake.NewSample(s.plan.Chain.Env.Layout, namesSampled)
		if err := s.fillFromFiles(ctx, sample, in.Source, tables); err != nil {
			return nil, err
		}
		seen.Inputs[in.Name] = sample
	}
	return s.checkNames(ctx, seen)
}

// checkHistoryNames goes by the histories that are files.
func (s sampler) checkHistoryNames(ctx context.Context, tables load.Set) error {
	for i, history := range config.Histories(s.plan.Pipeline) {
		link := &s.plan.Chain.Links[i]
		sample := link.History.NewSample(s.plan.Chain.Env.Layout, eventsSampled)
		if err := s.fillFromFiles(ctx, sample, *history, tables); err != nil {
			return err
		}
		if err := s.plan.Names.JudgeHistory(link.ID, sample.Events, "the first rows of the history"); err != nil {
			return err
		}
	}
	return nil
}

// checkTopicNames is for the Kafka runner. Only a group's first start samples the
// topics, since a later one would see records that are long done with.
func (s sampler) checkTopicNames(ctx context.Context, tables load.Set) (*names.Survey, error) {
	cluster, err := s.opener.Cluster()
	if err != nil {
		return nil, err
	}
	// An outage is for the runner to wait out, and leaves the names to be looked out for.
	offsets, err := cluster.Admin.FetchOffsets(ctx, cluster.Config.Group)
	resumed := err == nil && len(offsets) > 0
	seen := names.Evidence{Inputs: map[string]*intake.Sample{}, Tables: tables, Rows: namesSampled, Resumed: resumed, Proven: resumed}
	for i, in := range s.plan.Pipeline.Inputs {
		if resumed {
			break
		}
		topics, err := s.opener.Sample(&in)
		if err != nil {
			return nil, err
		}
		sample := s.plan.Inputs[i].Intake.NewSample(s.plan.Chain.Env.Layout, namesSampled)
		if s.fill(ctx, sample, topics, tables) == nil {
			seen.Inputs[in.Name] = sample
		}
	}
	return s.checkNames(ctx, seen)
}

// fillFromFiles leaves the sample empty unless the source is files.
func (s sampler) fillFromFiles(ctx context.Context, sample *intake.Sample, src config.Source, tables load.Set) error {
	all, each := s.opener.Files(ctx, src)
	if len(each) == 0 {
		return nil
	}
	return s.fill(ctx, sample, all, tables)
}

func (s sampler) fill(ctx context.Context, sample *intake.Sample, src source.Source, tables load.Set) error {
	lookup := s.lookupIn(tables)
	return s.scan(ctx, src, func(chunk *source.Chunk) bool {
		sample.Add(chunk, lookup)
		return !sample.Full()
	})
}

// searchFiles widens the samples of files by the columns of each, and by the
// records that have one of some words.
func (s sampler) searchFiles(ctx context.Context, seen names.Evidence, words []string) error {
	var quoted [][]byte
	for _, word := range words {
		quoted = append(quoted, []byte(`"`+word))
	}
	lookup := s.lookupIn(seen.Tables)
	for _, in := range s.plan.Pipeline.Inputs {
		sample := seen.Inputs[in.Name]
		left := bytesSearched
		_, each := s.opener.Files(ctx, in.Source)
		for _, one := range each {
			// A file that cannot be read adds nothing here, and is reported when its turn comes.
			_ = s.scan(ctx, one, func(chunk *source.Chunk) bool {
				sample.Add(chunk, lookup)
				for i := range chunk.Records {
					record := &chunk.Records[i]
					if slices.ContainsFunc(quoted, func(word []byte) bool { return bytes.Contains(record.JSON, word) }) {
						sample.AddRecord(record, lookup)
					}
					left -= len(record.JSON)
				}
				return chunk.Columns == nil && left > 0
			})
		}
	}
	return ctx.Err()
}

// scan hands decoded chunks to visit, from the start of a source until it returns
// false or there is no more just now.
func (s sampler) scan(ctx context.Context, src source.Source, visit func(*source.Chunk) (more bool)) error {
	reader, err := src.Open(ctx, source.Position{})
	if err != nil {
		return err
	}
	defer reader.Close()
	chunk := &source.Chunk{Size: s.chunkBytes}
	for ctx.Err() == nil {
		err := reader.Read(ctx, chunk)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		chunk.Decode()
		if !visit(chunk) {
			break
		}
	}
	return ctx.Err()
}

// lookupIn fails a record that needs a table which is not loaded, and so keeps it out of a sample.
func (s sampler) lookupIn(tables load.Set) expr.Lookup {
	views := s.plan.Chain.Env.NewTables()
	tables.Pin(views)
	return func(record *event.Event, table string, key []byte) ([]byte, error) {
		if tables[s.plan.Chain.Env.Table(table).Number] == nil {
			return nil, fmt.Errorf("table %s is not loaded", table)
		}
		return views.Lookup(record, table, key)
	}
}
