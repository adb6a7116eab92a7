package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/s3"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format"
)

// Objects is an object in S3, or the objects of a glob. It implements source.Snapshot, and
// is safe for concurrent use. Its readers implement source.Sized, and source.Log if it is followed.
type Objects struct {
	url     string
	follow  bool
	eager   bool
	format  format.Options
	client  func() (*s3.Client, error)
	persist func(ctx context.Context, try func() error) error
}

// NewObjects returns the source that src.File names. It connects to nothing.
func NewObjects(src config.Source, opts Options) *Objects {
	o := &Objects{
		url: src.File, follow: src.Follow, eager: opts.Eager, persist: opts.Persist,
		format: format.Options{Source: src, Whole: opts.Whole, Once: opts.Once},
		client: sync.OnceValues(func() (*s3.Client, error) { return s3.New(config.SourceS3(&src)) }),
	}
	if o.persist == nil {
		o.persist = func(_ context.Context, try func() error) error { return try() }
	}
	return o
}

// Open implements source.Source.
func (o *Objects) Open(ctx context.Context, from source.Position) (source.Reader, error) {
	objects, err := o.list(ctx)
	if err != nil {
		return nil, err
	}
	r, err := o.openReader(ctx, objects, from)
	switch {
	case err != nil:
		return nil, err
	case o.follow:
		return newObjectFollower(r), nil
	}
	return r, nil
}

// Each returns a source for each object that there is to read now, in order.
func (o *Objects) Each(ctx context.Context) ([]source.Source, error) {
	objects, err := o.list(ctx)
	sources := make([]source.Source, len(objects))
	for i, object := range objects {
		one := *o
		one.url = object.String()
		one.follow = false
		sources[i] = &one
	}
	return sources, err
}

func urlsOf(objects []s3.Object) []string {
	urls := make([]string, len(objects))
	for i, object := range objects {
		urls[i] = object.String()
	}
	return urls
}

// list returns the objects in the order of their keys. That there are none is an
// error, unless the source is followed.
func (o *Objects) list(ctx context.Context) (objects []s3.Object, err error) {
	at, err := s3url.Parse(o.url)
	if err != nil {
		return nil, err
	}
	client, err := o.client()
	if err != nil {
		return nil, err
	}
	find := findMatches
	if !isPattern(at.Key) {
		find = findObject
	}
	err = o.persist(ctx, func() (err error) {
		objects, err = find(ctx, client, at)
		return err
	})
	if err == nil && len(objects) == 0 && !o.follow {
		return nil, noMatchError(o.url)
	}
	slices.SortFunc(objects, func(a, b s3.Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, err
}

// findObject needs no right to list the bucket.
func findObject(ctx context.Context, client *s3.Client, at s3url.URL) ([]s3.Object, error) {
	object, err := client.Head(ctx, at)
	if err == nil {
		return []s3.Object{object}, nil
	}
	if errors.Is(err, fs.ErrNotExist) { // the reply has no body, so it is the same for a missing bucket
		return nil, cmp.Or(client.Probe(ctx, at), err)
	}
	return nil, err
}

// findMatches takes a name or a folder that looks like a glob for itself, if there is
// one, as is done on disk.
func findMatches(ctx context.Context, client *s3.Client, glob s3url.URL) ([]s3.Object, error) {
	folder, name := path.Split(glob.Key)
	patterns := []string{literalKey(glob.Key), literalKey(folder) + name, glob.Key}
	prefix := s3url.URL{Bucket: glob.Bucket, Key: glob.Key[:strings.IndexAny(glob.Key, `*?[\`)]}
	list := client.List
	if len(prefix.Key) >= len(folder) {
		list = client.ListFolder
	}
	matches := make([][]s3.Object, len(patterns))
	for object, err := range list(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		if isFolderMarker(object.Key) || isHidden(name, path.Base(object.Key)) {
			continue
		}
		for i, pattern := range patterns {
			if matched, _ := path.Match(pattern, object.Key); matched { // a wrong pattern is reported below
				matches[i] = append(matches[i], object)
				break
			}
		}
	}
	if best := slices.IndexFunc(matches, func(found []s3.Object) bool { return found != nil }); best >= 0 {
		return matches[best], nil
	}
	if _, err := path.Match(glob.Key, ""); err != nil {
		return nil, fmt.Errorf("%s: no object has this name, and it is not a valid glob: %w", glob, err)
	}
	return nil, nil
}

func literalKey(key string) string { return literal(strings.ReplaceAll(key, `\`, `\\`)) }

// isFolderMarker knows the empty objects by which consoles and Hadoop show a folder.
func isFolderMarker(key string) bool {
	return strings.HasSuffix(key, "/") || strings.HasSuffix(key, "_$folder$")
}

// Reopen implements source.Snapshot. The stamp is a digest of the listing.
func (o *Objects) Reopen(ctx context.Context, have string) (source.Reader, string, error) {
	objects, stamp, err := o.changed(ctx, have)
	if err != nil {
		return nil, "", err
	}
	r, err := o.openReader(ctx, objects, source.Position{})
	if err != nil {
		return nil, "", unsettledIfReplaced(err)
	}
	return &objectSnapshot{objectReader: r, stamp: stamp}, stamp, nil
}

// Changed implements Readable.
func (o *Objects) Changed(ctx context.Context, have string) (urls []string, stamp string, err error) {
	objects, stamp, err := o.changed(ctx, have)
	return urlsOf(objects), stamp, err
}

func (o *Objects) changed(ctx context.Context, have string) ([]s3.Object, string, error) {
	objects, err := o.list(ctx)
	if err != nil {
		return nil, "", absence(err, have)
	}
	stamp := o.stampOf(objects)
	switch {
	case stamp == have:
		return nil, "", source.ErrUnchanged
	case have == "" || !isPattern(o.url):
		return objects, stamp, nil
	case !wait.For(ctx, settleTime): // an object is whole at once, but a set of them is not
		return nil, "", ctx.Err()
	}
	return objects, stamp, o.verify(ctx, stamp)
}

// verify returns source.ErrUnsettled unless the listing still has a stamp.
func (o *Objects) verify(ctx context.Context, stamp string) error {
	objects, err := o.list(ctx)
	if errors.Is(err, fs.ErrNotExist) || err == nil && o.stampOf(objects) != stamp {
		return source.ErrUnsettled
	}
	return err
}

func (o *Objects) stampOf(objects []s3.Object) string {
	hash := xxh3.New()
	if o.format.HasCells(o.url) {
		fmt.Fprintln(hash, config.NamedColumns(&o.format.Source)) // they decide how a header is read
	}
	for _, object := range objects {
		fmt.Fprintln(hash, object.URL, object.Size, object.ETag)
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// ReadFile implements Readable.
func (o *Objects) ReadFile(ctx context.Context, url string) ([]byte, error) {
	at, err := s3url.Parse(url)
	if err != nil {
		return nil, err
	}
	client, err := o.client()
	if err != nil {
		return nil, err
	}
	object, err := client.Head(ctx, at)
	if err != nil {
		return nil, err
	}
	data, err := readObject(ctx, client, object)
	return data, unsettledIfReplaced(err)
}

func readObject(ctx context.Context, client *s3.Client, object s3.Object) ([]byte, error) {
	r := client.Open(ctx, object)
	defer r.Close()
	data := make([]byte, object.Size)
	_, err := io.ReadFull(r, data)
	return data, err
}

func unsettledIfReplaced(err error) error {
	if errors.Is(err, s3.ErrChanged) {
		return source.ErrUnsettled
	}
	return err
}

// objectSnapshot ends well only if its objects are still all that there are.
type objectSnapshot struct {
	*objectReader
	stamp string
}

func (s *objectSnapshot) Read(ctx context.Context, c *source.Chunk) error {
	err := s.objectReader.Read(ctx, c)
	if errors.Is(err, io.EOF) {
		return cmp.Or(s.source.verify(ctx, s.stamp), err)
	}
	return unsettledIfReplaced(err)
}
