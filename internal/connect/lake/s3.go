package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/connect/s3"
	"example.com/garnish/internal/data/partition"
)

// soonestExpiry is the least that a bucket's lifecycle rule lets an unfinished upload live.
const soonestExpiry = 24 * time.Hour

// S3 returns the store for a pattern that starts with s3://. Its drafts are uploads that have not been completed.
func S3(client *s3.Client, pattern *partition.Pattern) (Store, error) {
	const anyName = "x"
	root, err := s3url.Parse(pattern.Root + anyName)
	root.Key = strings.TrimSuffix(root.Key, anyName)
	return bucket{client: client, root: root, pattern: pattern}, err
}

type bucket struct {
	client  *s3.Client
	root    s3url.URL
	pattern *partition.Pattern
}

func (b bucket) at(path string) s3url.URL {
	return s3url.URL{Bucket: b.root.Bucket, Key: b.root.Key + path}
}

// probe reads the ledger as Deliver does, since the client's own passes credentials that may not.
func (b bucket) probe(ctx context.Context) error {
	_, err := b.list(ctx, ledgerFolder+".probe")
	return err
}

func (bucket) makeRoot(context.Context) error        { return nil }
func (bucket) secure() error                         { return nil }
func (bucket) settle(context.Context, []draft) error { return nil }

func (b bucket) create(ctx context.Context, _ shipmentID, path string) (draftWriter, error) {
	return upload{Upload: b.client.Create(ctx, b.at(path), true), path: path}, nil
}

type upload struct {
	*s3.Upload
	path string
}

func (u upload) finish() (draft, error) {
	pending, err := u.Suspend()
	return draft{Path: u.path, ID: pending.ID, ETags: pending.ETags}, err
}

func (u upload) abort() { u.Abort() }

func (b bucket) publish(ctx context.Context, d draft, age time.Duration) error {
	at := b.at(d.Path)
	err := b.client.Complete(ctx, at, s3.Pending{ID: d.ID, ETags: d.ETags})
	if !errors.Is(err, fs.ErrNotExist) || age < soonestExpiry {
		return ignoreMissing(err)
	}
	_, err = b.client.Head(ctx, at)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", at, errExpired)
	}
	return err
}

func (b bucket) discard(ctx context.Context, d draft) error {
	return b.client.Abandon(ctx, b.at(d.Path), s3.Pending{ID: d.ID})
}

func (b bucket) sweep(ctx context.Context, isDead func(of shipmentID) bool) error {
	return b.client.AbortUploads(ctx, b.root, func(key string) bool {
		_, suffix, ok := b.pattern.Cut(key)
		return ok && isDead(shipmentID{sender: suffix.Sender, sequence: suffix.Sequence})
	})
}

func (b bucket) read(ctx context.Context, path string) ([]byte, error) {
	object, err := b.client.Head(ctx, b.at(path))
	if err != nil {
		return nil, err
	}
	reader := b.client.Open(ctx, object)
	defer reader.Close()
	content, err := io.ReadAll(reader)
	if errors.Is(err, s3.ErrChanged) { // by another task
		return nil, &connector.OutageError{Err: err}
	}
	return content, err
}

func (b bucket) write(ctx context.Context, path string, content []byte, replace bool) error {
	return b.client.WriteWhole(ctx, b.at(path), replace, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func (b bucket) remove(ctx context.Context, path string) error {
	return b.client.Delete(ctx, b.at(path))
}

func (b bucket) list(ctx context.Context, prefix string) (paths []string, err error) {
	err = b.each(ctx, prefix, func(path string) error {
		paths = append(paths, path)
		return nil
	})
	return paths, err
}

func (b bucket) walk(ctx context.Context, visit func(path string) error) error {
	return b.each(ctx, "", visit)
}

func (b bucket) each(ctx context.Context, prefix string, visit func(path string) error) error {
	for object, err := range b.client.List(ctx, b.at(prefix)) {
		if err == nil {
			err = visit(strings.TrimPrefix(object.Key, b.root.Key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
