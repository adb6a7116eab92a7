package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/connect/s3"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
)

// objectReader reads objects one after another, each to its end.
//
// Its positions are those of files, and list the objects that are finished. After the
// last, a record with no content puts that one on the list too. So an object that has
// been read can be removed, as lifecycle rules do.
type objectReader struct {
	progress
	source    *Objects
	downloads *downloads
	series    *format.Series
	unread    []s3.Object // in the order of reading; current is the first
	current   *format.Reader
	delivered bool // current has given a chunk

	finished *finished       // nil unless a position may be resumed from
	lastEnd  source.Position // of the last object with records, until a position has shown that it is finished
}

func (o *Objects) openReader(ctx context.Context, objects []s3.Object, from source.Position) (*objectReader, error) {
	client, err := o.client()
	if err != nil {
		return nil, err
	}
	r := &objectReader{source: o, downloads: newDownloads(client, o), series: format.NewSeries(o.format), unread: objects}
	defer context.AfterFunc(ctx, r.downloads.cancel)()
	if err := r.start(from); err != nil {
		r.Close()
		return nil, cmp.Or(ctx.Err(), r.downloads.failure, err)
	}
	return r, nil
}

func (r *objectReader) start(from source.Position) error {
	all := r.unread
	resumed, err := r.findResumed(from)
	if err != nil {
		return err
	}
	others := all
	if resumed >= 0 {
		others = slices.Concat(all[:resumed], all[resumed+1:])
	}
	if r.source.follow || !r.source.format.Whole && !r.source.format.Once {
		if err := r.sortOut(others, from.Finished); err != nil {
			return err
		}
	}
	if resumed >= 0 {
		r.unread = slices.Insert(r.unread, 0, all[resumed])
	}
	r.total.Store(sizeOf(all))
	r.read.Store(sizeOf(all) - sizeOf(r.unread))
	switch {
	case resumed >= 0:
		from.Finished = ""
		return r.openNext(from)
	case from.Mark != "":
		return r.series.Recall(from)
	}
	return r.survey()
}

// findResumed returns the index of the object in which reading goes on, or -1. One that was
// finished and has been uploaded again goes on if it has only grown, as a file would.
func (r *objectReader) findResumed(from source.Position) (int, error) {
	if from.Origin == "" {
		return -1, nil
	}
	urls := urlsOf(r.unread)
	at := slices.Index(urls, from.Origin)
	switch {
	case at >= 0 && strings.Contains(from.Finished, identifyObject(r.unread[at]).word()):
		return -1, nil
	case at >= 0 || strings.Contains(from.Finished, " "+placeOfObject(from.Origin)+":"):
		return at, nil
	}
	at = indexOfOrigin(urls, from.Origin)
	if at < 0 {
		return -1, errMissingOrigin(from.Origin, r.source.url)
	}
	return at, nil
}

// sortOut leaves those objects to be read that are not on a list of finished ones.
func (r *objectReader) sortOut(objects []s3.Object, list string) error {
	byURL := make(map[string]s3.Object, len(objects))
	for _, object := range objects {
		byURL[object.String()] = object
	}
	done := newFinished(func(url string) fileID { return identifyObject(byURL[url]) })
	urls, err := done.sortOut(r.source.url, urlsOf(objects), cmp.Or(list, finishedVersion))
	if err != nil {
		return err
	}
	r.finished = done
	r.unread = make([]s3.Object, len(urls))
	for i, url := range urls {
		r.unread[i] = byURL[url]
	}
	return nil
}

func identifyObject(object s3.Object) fileID {
	content := xxh3.HashString(fmt.Sprintln(path.Base(object.Key), object.Size, object.ETag))
	return fileID{place: placeOfObject(object.String()), content: fmt.Sprintf("%x", content)}
}

func placeOfObject(url string) string { return fmt.Sprintf("%x", xxh3.HashString(url)) }

func sizeOf(objects []s3.Object) (size int64) {
	for _, object := range objects {
		size += object.Size
	}
	return size
}

// survey judges CSV types ahead of reading.
func (r *objectReader) survey() error {
	parts := make([]format.Part, len(r.unread))
	for i := range r.unread {
		parts[i] = r.part(i, new(atomic.Int64))
	}
	return cmp.Or(r.series.Survey(parts), r.downloads.failure)
}

func (r *objectReader) part(index int, count *atomic.Int64) format.Part {
	origin := r.unread[index].String()
	return format.Part{Origin: origin, Open: func() (io.ReadCloser, error) {
		return unpack(origin, r.downloads.open(&r.unread[index], r.unread[index+1:]), count)
	}}
}

func (r *objectReader) openNext(from source.Position) (err error) {
	r.current, err = r.series.Open(r.part(0, &r.read), from)
	r.delivered = from.Offset > 0
	return err
}

// Read implements source.Reader. A failed download is told as it is, whatever a format has made of it.
func (r *objectReader) Read(ctx context.Context, c *source.Chunk) error {
	defer context.AfterFunc(ctx, r.downloads.cancel)()
	if err := r.next(ctx, c); err != nil {
		return cmp.Or(ctx.Err(), r.downloads.failure, err)
	}
	return nil
}

func (r *objectReader) next(ctx context.Context, c *source.Chunk) error {
	c.Reset()
	for len(r.unread) > 0 {
		if r.current == nil {
			if err := r.openNext(source.Position{}); err != nil {
				return err
			}
		}
		err := r.current.Read(ctx, c)
		if !errors.Is(err, io.EOF) || r.downloads.failure != nil {
			r.delivered = true
			c.Start.Finished = r.finished.String()
			return err
		}
		r.finishCurrent()
	}
	if r.lastEnd.Origin == "" {
		return io.EOF
	}
	c.Start = r.lastEnd
	c.Start.Finished = r.finished.String()
	c.Records = append(c.Records, source.Record{Tombstone: true, Filler: true, End: r.lastEnd.Offset, EndLine: r.lastEnd.Line})
	r.lastEnd = source.Position{}
	return nil
}

func (r *objectReader) finishCurrent() {
	if r.finished != nil {
		r.finished.list(identifyObject(r.unread[0]))
	}
	if r.delivered && r.finished != nil && !r.source.format.Once {
		r.lastEnd = r.current.Position()
	}
	r.current.Close() // nothing is lost if closing fails after reading
	r.current = nil
	r.unread = r.unread[1:]
}

// Close implements source.Reader.
func (r *objectReader) Close() (err error) {
	r.downloads.close()
	if r.current != nil {
		err = r.current.Close()
	}
	r.current = nil
	r.unread = nil
	return err
}

// Each listing is paid for, so a follower rests between them, and longer after one that was long.
const (
	listPause      = time.Second
	listRestFactor = 10
)

// objectFollower is the source.Log of a glob that gets new objects.
type objectFollower struct {
	*objectReader
	nextListing time.Time
}

func newObjectFollower(r *objectReader) *objectFollower {
	return &objectFollower{objectReader: r, nextListing: time.Now().Add(listPause)}
}

// Probe implements source.Log.
func (f *objectFollower) Probe(ctx context.Context) error {
	began := time.Now()
	if len(f.unread) > 0 || began.Before(f.nextListing) && !f.source.eager {
		return nil
	}
	objects, err := f.source.list(ctx)
	if err != nil {
		return err
	}
	const longestRest = time.Minute // the time taken may have been an outage
	f.nextListing = time.Now().Add(min(max(listPause, listRestFactor*time.Since(began)), longestRest))
	if err := f.sortOut(objects, f.finished.String()); err != nil {
		return err
	}
	f.total.Add(sizeOf(f.unread))
	return nil
}
