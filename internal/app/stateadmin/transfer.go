package stateadmin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"example.com/garnish/internal/app/storage"
	"example.com/garnish/internal/run/savepoint"
)

// Save writes a savepoint, and returns its header.
func (a *Archive) Save(ctx context.Context, w io.Writer) (header savepoint.Header, err error) {
	err = a.use(func() error {
		contents, err := a.read(ctx, true)
		if err != nil {
			return err
		}
		header = savepoint.Header{Pipeline: a.known.Pipeline, Taken: time.Now().UTC(), Steps: contents.Steps(a.known.Steps), Progress: contents.Progress}
		if header.Progress == nil && len(header.Steps) == 0 {
			return fmt.Errorf("the state in %s is empty, so there is nothing to save", a.place())
		}
		tables := storage.TablesDir(a.dir)
		folders := []string{}
		for _, name := range a.known.Histories {
			_, err := os.Stat(storage.TableDir(a.dir, name))
			if err == nil && !a.onKafka() {
				header.Tables = append(header.Tables, name)
				folders = append(folders, storage.FolderName(name))
			}
		}
		return savepoint.Write(w, header, until(ctx, savepoint.Concat(savepoint.TableFiles(tables, folders), contents.Records(header.Steps...))))
	})
	return header, err
}

func until(ctx context.Context, records savepoint.Records) savepoint.Records {
	return func(yield func(*savepoint.Record, error) bool) {
		for record, err := range records {
			err = cmp.Or(err, ctx.Err())
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Export writes JSON Lines: of the steps that are named, or else of all with their progress.
func (a *Archive) Export(ctx context.Context, w io.Writer, names []string) error {
	return a.use(func() error {
		contents, err := a.read(ctx, len(names) == 0)
		if err != nil {
			return err
		}
		steps := contents.Steps(a.known.Steps)
		progress := contents.Progress
		if len(names) > 0 {
			steps = nil
			progress = nil
		}
		for _, name := range names {
			s, err := a.findStep(contents, name)
			if err != nil {
				return err
			}
			if _, listed := steps.Find(s.ID); !listed {
				steps = append(steps, s)
			}
		}
		if err := savepoint.ExportHeader(w, steps, progress); err != nil {
			return err
		}
		return savepoint.Export(w, steps, until(ctx, contents.Records(steps...)))
	})
}

// Import reads JSON Lines, which errors say are in name, and changes the state
// only if all are sound. It returns how many were records.
func (a *Archive) Import(ctx context.Context, r io.Reader, name string) (records int64, err error) {
	known := a.known.Steps
	alone := a.plan == nil
	maker, _ := storage.RunnerOf(a.dir) // opening the store reports a folder that cannot be read
	if maker != "" && alone {
		if err := a.use(func() error {
			contents, err := a.read(ctx, false)
			if err == nil {
				known = slices.Concat(a.known.Steps, contents.Steps(nil))
			}
			return err
		}); err != nil {
			return 0, err
		}
	}
	err = a.use(func() error {
		scratch, err := a.openScratch()
		if err != nil {
			return err
		}
		lines, err := savepoint.ReadImport(ctx, r, name, known, alone && len(known) == 0, scratch)
		if err != nil {
			return err
		}
		records = lines.Records
		if alone {
			a.known.Steps = lines.Steps
		}
		fresh, err := a.edit(ctx, lines.Progress, func(t savepoint.Task) error { return lines.Apply(ctx, t) })
		if err == nil && !fresh && lines.Progress != nil {
			a.log.Info("the pipeline has run with this state, so it keeps its own positions and watermarks")
		}
		return err
	})
	return records, err
}
