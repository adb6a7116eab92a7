package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"example.com/garnish/internal/connect/s3"
)

// A request takes far longer than a small object takes to read, so some are fetched ahead.
const (
	objectsAhead  = 8
	maxAheadBytes = 1 << 20
)

// downloads gets the bytes of one reader's objects. One goroutine uses it at a time.
type downloads struct {
	client *s3.Client
	source *Objects
	ctx    context.Context // of all its requests
	cancel context.CancelFunc

	ahead   map[s3.Object]chan []byte // each gets the content, or nil if that could not be had
	running sync.WaitGroup
	failure error // the first that ended a download
}

func newDownloads(client *s3.Client, of *Objects) *downloads {
	ctx, cancel := context.WithCancel(context.Background())
	return &downloads{client: client, source: of, ctx: ctx, cancel: cancel}
}

// open returns an object's bytes, and begins on those that follow it. It may update the object.
func (d *downloads) open(object *s3.Object, following []s3.Object) io.ReadCloser {
	fetched := d.ahead[*object]
	d.fetchAhead(following[:min(len(following), objectsAhead)])
	if fetched != nil {
		if content := <-fetched; content != nil {
			return io.NopCloser(bytes.NewReader(content))
		}
	}
	return &download{Reader: d.client.Open(d.ctx, *object), of: d, object: object}
}

// fetchAhead forgets whatever else has been fetched.
func (d *downloads) fetchAhead(objects []s3.Object) {
	ahead := map[s3.Object]chan []byte{}
	for _, object := range objects {
		if object.Size > maxAheadBytes {
			break
		}
		ahead[object] = d.ahead[object]
		if ahead[object] == nil {
			ahead[object] = d.fetch(object)
		}
	}
	d.ahead = ahead
}

func (d *downloads) fetch(object s3.Object) chan []byte {
	fetched := make(chan []byte, 1)
	d.running.Go(func() {
		defer close(fetched)
		if content, err := readObject(d.ctx, d.client, object); err == nil { // a fault comes again in the object's turn
			fetched <- content
		}
	})
	return fetched
}

func (d *downloads) close() {
	d.cancel()
	d.running.Wait()
}

// download sits out outages where it stands, so that nothing is read or unpacked twice.
type download struct {
	*s3.Reader
	of     *downloads
	object *s3.Object
	begun  bool
}

func (d *download) Read(p []byte) (n int, err error) {
	err = d.of.source.persist(d.of.ctx, func() (err error) {
		n, err = d.Reader.Read(p)
		if errors.Is(err, s3.ErrChanged) && !d.begun && !d.of.source.format.Whole {
			n, err = d.readNewVersion(p)
		}
		return err
	})
	d.begun = true
	if errors.Is(err, s3.ErrChanged) {
		err = fmt.Errorf("%w; give new data a new name", err)
	}
	if err != nil && !errors.Is(err, io.EOF) && d.of.failure == nil {
		d.of.failure = err
	}
	return n, err
}

// readNewVersion is for an object that was replaced after the listing, and before its turn.
func (d *download) readNewVersion(p []byte) (int, error) {
	object, err := d.of.client.Head(d.of.ctx, d.object.URL)
	if err != nil {
		return 0, err
	}
	*d.object = object
	d.Reader = d.of.client.Open(d.of.ctx, object)
	return d.Reader.Read(p)
}
