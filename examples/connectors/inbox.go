package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"example.com/garnish/connector"
)

const filesPerRead = 100

// inbox is a live source: a folder with one event in each .json file. A file must
// appear whole, and under a name that sorts after all before it. Its name is its position.
type inbox struct {
	Folder string
	Poll   time.Duration `default:"200ms"`
}

func newInbox(settings inbox) (connector.Source, error) {
	if settings.Folder == "" {
		return nil, errors.New("it needs folder")
	}
	return settings, nil
}

func (in inbox) PollInterval() time.Duration { return in.Poll }

func (in inbox) Open(_ context.Context, _ string, after []byte) (connector.Reader, error) {
	return &inboxReader{folder: in.Folder, after: string(after)}, nil
}

type inboxReader struct {
	folder string
	after  string // the name of the last file that was read
}

func (r *inboxReader) Read(context.Context) ([]connector.Record, error) {
	files, err := os.ReadDir(r.folder) // in name order
	if err != nil {
		return nil, err
	}
	var records []connector.Record
	for _, file := range files {
		name := file.Name()
		if name <= r.after || filepath.Ext(name) != ".json" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(r.folder, name))
		if err != nil {
			return nil, err
		}
		records = append(records, connector.Record{JSON: text, Position: []byte(name)})
		r.after = name
		if len(records) == filesPerRead {
			return records, nil
		}
	}
	return records, connector.ErrCaughtUp
}

func (*inboxReader) Close() error { return nil }
