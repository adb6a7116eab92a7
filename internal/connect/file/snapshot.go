package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

const (
	// settleTime is how long a file must be left alone before it is reloaded.
	settleTime = 300 * time.Millisecond
	// coarsestTick is the precision of the worst file times, which are FAT's.
	coarsestTick = 2 * time.Second

	pipeStamp = "pipe"
)

// A stamp is a digest of what the system says about the files. A file that was
// written within the last tick could be written again with no change to that,
// so its stamp also has, after a plus sign, a digest of the content.

// Reopen implements source.Snapshot.
func (s *Source) Reopen(ctx context.Context, have string) (source.Reader, string, error) {
	if s.IsPipe() {
		return s.reopenPipe(ctx, have)
	}
	paths, stamp, err := s.Changed(ctx, have)
	if err != nil {
		return nil, "", err
	}
	verify := func() error {
		if later, err := s.look(); err != nil || !s.isUnchanged(context.WithoutCancel(ctx), later, stamp) {
			return source.ErrUnsettled
		}
		return nil
	}
	r, err := s.openFiles(ctx, paths, source.Position{})
	if err != nil {
		if unsettled := verify(); unsettled != nil {
			err = unsettled
		}
		return nil, "", err
	}
	r.verify = verify
	return r, stamp, nil
}

// Changed is Reopen for those who read the files themselves.
func (s *Source) Changed(ctx context.Context, have string) (paths []string, stamp string, err error) {
	s.writers.catchUp()
	now, err := s.look()
	if err != nil {
		return nil, "", absence(err, have)
	}
	if have != "" {
		if s.isUnchanged(ctx, now, have) {
			return nil, "", source.ErrUnchanged
		}
		if now.unsettled {
			return nil, "", source.ErrUnsettled
		}
	}
	if slices.ContainsFunc(now.paths, s.hasWriter) {
		return nil, "", source.ErrUnsettled
	}
	stamp = now.digest
	if now.fresh {
		content, err := digestContent(ctx, now.paths)
		if err != nil {
			return nil, "", absence(err, have)
		}
		stamp += "+" + content
	}
	return now.paths, stamp, nil
}

// ReadFile implements Readable.
func (*Source) ReadFile(_ context.Context, path string) ([]byte, error) {
	before, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if after, err := os.Stat(path); err != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return nil, fmt.Errorf("%s: %w", path, source.ErrUnsettled)
	}
	return data, nil
}

// hasWriter comes after the look at a file. A writer that opens it later changes
// what was seen, and is caught by that.
func (s *Source) hasWriter(path string) bool { return !isPipe(path) && s.writers.has(path) }

// reopenPipe delivers a pipe's content once in the life of the Source.
func (s *Source) reopenPipe(ctx context.Context, have string) (source.Reader, string, error) {
	s.mu.Lock()
	spent := s.trusted == pipeStamp
	s.trusted = pipeStamp
	s.mu.Unlock()
	switch {
	case spent && have != "":
		return nil, "", source.ErrUnchanged
	case spent:
		return nil, "", fmt.Errorf("%s: a pipe cannot be read a second time; save it to a file", originOf(s.path))
	}
	r, err := s.openFiles(ctx, []string{s.path}, source.Position{})
	if err != nil {
		return nil, "", err
	}
	return r, pipeStamp, nil
}

// absence makes an outage of a file that was there before.
func absence(err error, have string) error {
	if have != "" && errors.Is(err, fs.ErrNotExist) {
		return &connector.OutageError{Err: err}
	}
	return err
}

// listing is the source's files at one moment.
type listing struct {
	paths     []string
	digest    string
	fresh     bool // one changed within the last tick
	unsettled bool // one was written within settleTime
}

func (s *Source) look() (listing, error) {
	paths, err := s.Paths()
	if err != nil {
		return listing{}, err
	}
	seen := listing{paths: paths}
	hash := xxh3.New()
	if s.format.HasCells(s.path) {
		fmt.Fprintln(hash, config.NamedColumns(&s.format.Source)) // they decide how a header is read
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return listing{}, describe(path, err)
		}
		id, changed := identify(path)
		fmt.Fprintln(hash, path, id, info.Size(), info.ModTime().UnixNano(), changed.UnixNano())
		age := time.Since(info.ModTime()).Abs()
		seen.fresh = seen.fresh || min(age, time.Since(changed).Abs()) < coarsestTick
		seen.unsettled = seen.unsettled || age < settleTime
	}
	seen.digest = fmt.Sprintf("%016x", hash.Sum64())
	return seen, nil
}

func (s *Source) isUnchanged(ctx context.Context, now listing, stamp string) bool {
	digest, content, doubtful := strings.Cut(stamp, "+")
	if digest != now.digest {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !doubtful || s.trusted == stamp {
		return true
	}
	if present, err := digestContent(ctx, now.paths); err != nil || present != content {
		return false
	}
	if !now.fresh {
		s.trusted = stamp
	}
	return true
}

func digestContent(ctx context.Context, paths []string) (string, error) {
	hash := xxh3.New()
	for _, path := range slices.DeleteFunc(slices.Clone(paths), isPipe) {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		f, err := os.Open(path)
		if err == nil {
			_, err = io.Copy(hash, f)
			f.Close()
		}
		if err != nil {
			return "", describe(path, err)
		}
	}
	return fmt.Sprintf("%016x", hash.Sum64()), nil
}
