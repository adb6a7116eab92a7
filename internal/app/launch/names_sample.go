package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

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
	// Before a name is refused, so many rows of each table and bytes of each input's
	// files are searched for it, since it may only be rare.
	rowsSearched  = 1_000_000
	bytesSearched = 256 << 20
	// mostCheckedBytes is the size of the largest table that CheckNames loads.
	mostCheckedBytes = 256 << 20
)

// CheckNames finds the misspelt names of a pipeline as far as its local files show
// them, and logs those that the files lack for all that. It reads no pipe and opens
// no connection.
func CheckNames(ctx context.Context, p *config.Pipeline, options Options) (err error) {
	e, err := newTrial(p, options)
	if err != nil {
		return err
	}
	defer func() { err = e.hideSecrets(errors.Join(err, e.close())) }()
	tables, err := e.loadScratchTables(ctx, func(t *config.Table) bool {
		paths, size := e.localFiles(t.Source)
		return len(paths) == 0 || size > mostCheckedBytes
	})
	if err != nil {
		return err
	}
	seen, err := e.sampleFiles(ctx, tables)
	if err != nil {
		return err
	}
	s, err := e.checkNames(ctx, seen)
	if err != nil {
		return err
	}
	s.warnOfAbsent()
	for i, history := range config.Histories(e.pipeline) {
		link := &e.chain.Links[i]
		sample := link.History.NewSample(e.chain.Env.Layout, eventsSampled)
		if err := e.sampleLocal(ctx, *history, sample, tables); err != nil {
			return err
		}
		if err := e.judgeHistory(link.ID, sample.Events, "the first rows of the history"); err != nil {
			return err
		}
	}
	return nil
}

// checkNames returns config.Problems for misspelt names, and otherwise has the absent
// ones looked out for. Only a pipeline that it is about to refuse costs it any reading.
func (e *Engine) checkNames(ctx context.Context, seen evidence) (*survey, error) {
	s, err := e.survey(seen)
	if err == nil && s.suspects != nil {
		if err := e.searchFiles(ctx, seen, s.suspects); err != nil {
			return nil, err
		}
		seen.rows = max(seen.rows, rowsSearched)
		s, err = e.survey(seen)
	}
	if err != nil {
		return nil, err
	}
	if s.problems != nil {
		return nil, s.problems
	}
	e.names.lookOutFor(s.absent)
	e.noteUnseenColumns(seen.tables)
	return s, nil
}

// checkFileNames is checkNames for a command that has the tables and runs no input.
func (e *Engine) checkFileNames(ctx context.Context, tables load.Set) error {
	seen, err := e.sampleFiles(ctx, tables)
	if err == nil {
		_, err = e.checkNames(ctx, seen)
	}
	return err
}

// checkTopicNames is checkNames for the Kafka runner. Only a group's first start
// samples the topics, since a later one would see records that are long done with.
func (e *Engine) checkTopicNames(ctx context.Context, tables load.Set) error {
	topics := &topicSources{engine: e}
	if err := topics.connect(); err != nil {
		return err
	}
	// An outage is for the runner to wait out, and leaves the names to be looked out for.
	offsets, err := topics.cluster.Admin.FetchOffsets(ctx, topics.cluster.Config.Group)
	seen := evidence{inputs: map[string]*intake.Sample{}, tables: tables, rows: namesSampled}
	seen.resumed = err == nil && len(offsets) > 0
	seen.proven = seen.resumed
	for i, in := range e.pipeline.Inputs {
		if seen.resumed {
			break
		}
		topic, err := topics.once(in.Source)
		if err != nil {
			return err
		}
		sample := e.inputs[i].Intake.NewSample(e.chain.Env.Layout, namesSampled)
		if e.fill(ctx, sample, topic, tables) == nil {
			seen.inputs[in.Name] = sample
		}
	}
	_, err = e.checkNames(ctx, seen)
	return err
}

// localFiles returns the files of a source, with their total size, if all are there
// and can be read twice.
func (e *Engine) localFiles(src config.Source) (paths []string, size int64) {
	if src.File == "" {
		return nil, 0
	}
	paths, _ = e.openFile(src, false).Paths() // a pipeline may be checked away from its data
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || isStandardInput(info) {
			return nil, 0
		}
		size += info.Size()
	}
	return paths, size
}

func isStandardInput(file os.FileInfo) bool {
	stdin, err := os.Stdin.Stat()
	return err == nil && os.SameFile(stdin, file)
}

func (e *Engine) sampleFiles(ctx context.Context, tables load.Set) (evidence, error) {
	seen := evidence{inputs: map[string]*intake.Sample{}, tables: tables, rows: namesSampled}
	for i, in := range e.pipeline.Inputs {
		seen.inputs[in.Name] = e.inputs[i].Intake.NewSample(e.chain.Env.Layout, namesSampled)
		if err := e.sampleLocal(ctx, in.Source, seen.inputs[in.Name], tables); err != nil {
			return seen, err
		}
	}
	return seen, nil
}

// sampleLocal leaves the sample empty unless the source is local files.
func (e *Engine) sampleLocal(ctx context.Context, src config.Source, sample *intake.Sample, tables load.Set) error {
	if paths, _ := e.localFiles(src); len(paths) == 0 {
		return nil
	}
	return e.fill(ctx, sample, e.openFile(src, false), tables)
}

func (e *Engine) fill(ctx context.Context, sample *intake.Sample, src source.Source, tables load.Set) error {
	lookup := e.lookupIn(tables)
	return e.scan(ctx, src, func(chunk *source.Chunk) bool {
		sample.Add(chunk, lookup)
		return !sample.Full()
	})
}

// searchFiles widens the samples of local files by the columns of each, and by the
// records that have one of some words.
func (e *Engine) searchFiles(ctx context.Context, seen evidence, words []string) error {
	var quoted [][]byte
	for _, word := range words {
		quoted = append(quoted, []byte(`"`+word))
	}
	lookup := e.lookupIn(seen.tables)
	for _, in := range e.pipeline.Inputs {
		sample, left := seen.inputs[in.Name], bytesSearched
		paths, _ := e.localFiles(in.Source)
		for _, path := range paths {
			in.File = path
			// A file that cannot be read adds nothing here, and is reported when its turn comes.
			_ = e.scan(ctx, e.openFile(in.Source, false), func(chunk *source.Chunk) bool {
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
func (e *Engine) scan(ctx context.Context, src source.Source, visit func(*source.Chunk) (more bool)) error {
	reader, err := src.Open(ctx, source.Position{})
	if err != nil {
		return err
	}
	defer reader.Close()
	chunk := &source.Chunk{Size: e.options.ChunkBytes}
	for ctx.Err() == nil {
		if err := reader.Read(ctx, chunk); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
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
func (e *Engine) lookupIn(tables load.Set) expr.Lookup {
	views := e.chain.Env.NewTables()
	tables.Pin(views)
	return func(record *event.Event, table string, key []byte) ([]byte, error) {
		if tables[e.chain.Env.Table(table).Number] == nil {
			return nil, fmt.Errorf("table %s is not loaded", table)
		}
		return views.Lookup(record, table, key)
	}
}
