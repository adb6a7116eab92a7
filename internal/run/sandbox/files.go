package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table/load"
)

// Files opens the tables that are files.
type Files interface {
	// Rows returns the source of a table's rows.
	Rows(table int) source.Source
	// Database returns the feed of a table that is a MaxMind database.
	Database(table int) *load.Feed
}

// loadFiles gives each table that is a local file its rows, unless the caller has given it some.
func (s *Sandbox) loadFiles() error {
	for table := range s.pipeline.Tables {
		if err := s.loadFile(table); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) loadFile(table int) error {
	settings := &s.pipeline.Tables[table]
	unknownPlace := settings.File == "-" || strings.Contains(settings.File, "${")
	isLocal := settings.File != "" && !s3url.Is(settings.File) // a test connects to nothing
	if s.given[table] || !isLocal || unknownPlace {
		return nil
	}
	s.given[table] = true
	err := s.readTable(table)
	if errors.Is(err, fs.ErrNotExist) && (settings.Follow || s.RowsMayFollow) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w (loading table %s, because the test gives it no rows)", err, settings.Name)
	}
	return nil
}

func (s *Sandbox) readTable(table int) error {
	ctx := context.Background()
	settings := &s.pipeline.Tables[table]
	if settings.Format == "mmdb" {
		if err := s.Tables[table : table+1].Close(); err != nil {
			return err
		}
		s.Tables[table] = s.files.Database(table)
		return s.Tables[table:table+1].Load(ctx, wait.Never, 1)
	}
	rows, err := ReadAll(ctx, s.files.Rows(table))
	if err != nil {
		return err
	}
	return s.Put(settings.Name, rows...)
}

// ReadAll returns all the records of a source, or the error of the first that is bad.
func ReadAll(ctx context.Context, from source.Source) (records []Record, err error) {
	const chunkBytes = 64 << 10
	reader, err := from.Open(ctx, source.Position{})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	sample := Sample{Reader: reader, Left: math.MaxInt}
	chunk := source.Chunk{Size: chunkBytes}
	for {
		if got, err := sample.Read(ctx, &chunk); !got {
			return records, err
		}
		for _, record := range chunk.Records {
			place := event.Place{Origin: chunk.Start.Origin, Line: record.Line}
			if record.Err != nil {
				return nil, fmt.Errorf("%s: %w", place, record.Err)
			}
			records = append(records, Record{JSON: bytes.Clone(record.JSON), Place: place, dates: record.Dates})
		}
	}
}
