package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"example.com/garnish/connector"
)

// outbox is a sink: a folder in which each commit appears as one .jsonl file. Until
// then the file is in a hidden folder. Its name is the token, and a rename commits it.
type outbox struct{ Folder string }

func newOutbox(settings outbox) (connector.Sink, error) {
	if settings.Folder == "" {
		return nil, errors.New("it needs folder")
	}
	return settings, nil
}

func (o outbox) Recover(ctx context.Context, from connector.Recovery) (connector.Writer, error) {
	w := &outboxWriter{
		folder:  o.Folder,
		staging: filepath.Join(o.Folder, ".staging"),
		id:      from.ID,
		epoch:   from.Epoch,
	}
	if err := os.MkdirAll(w.staging, 0o750); err != nil {
		return nil, err
	}
	if from.Token != nil {
		if err := w.Commit(ctx, from.Token); err != nil {
			return nil, err
		}
	}
	return w, w.discardEarlierEpochs()
}

type outboxWriter struct {
	folder, staging string
	id              string
	epoch           int64
	prepared        int    // how many files
	events          []byte // written since the last of them
}

// name holds the epoch, so that a writer that has been replaced cannot touch its
// successor's files. The names of one task sort in the order of its commits.
func (w *outboxWriter) name(number int) string {
	return fmt.Sprintf("%s-%09d-%012d.jsonl", w.id, w.epoch, number)
}

func (w *outboxWriter) discardEarlierEpochs() error {
	files, err := os.ReadDir(w.staging)
	if err != nil {
		return err
	}
	for _, file := range files {
		isEarlier := file.Name() > w.id+"-" && file.Name() < w.name(0)
		if !isEarlier {
			continue
		}
		if err := os.RemoveAll(filepath.Join(w.staging, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (w *outboxWriter) Write(_ context.Context, events connector.Batch) error {
	w.events = append(w.events, events...)
	return nil
}

func (w *outboxWriter) Prepare(context.Context) ([]byte, error) {
	name := w.name(w.prepared)
	file, err := os.Create(filepath.Join(w.staging, name))
	if err != nil {
		return nil, err
	}
	_, err = file.Write(w.events)
	w.events = w.events[:0]
	w.prepared++
	return []byte(name), errors.Join(err, file.Sync(), file.Close(), syncFolder(w.staging))
}

// Commit takes a file that is gone to have been committed before.
func (w *outboxWriter) Commit(_ context.Context, token []byte) error {
	name := string(token)
	err := os.Rename(filepath.Join(w.staging, name), filepath.Join(w.folder, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncFolder(w.folder)
}

func (*outboxWriter) Close() error { return nil }

// syncFolder makes the names in a folder survive a power cut. Windows has no such call.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
