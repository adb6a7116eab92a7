package lake

import (
	"context"
	"errors"
	"io"
	"time"
)

// errExpired is for a draft that is gone, and may never have been published.
var errExpired = errors.New("its upload is gone and the file is not there, so a lifecycle rule may have removed it")

// Store is where a series is kept: [Disk] or [S3]. Paths are within the series' root, with
// forward slashes. Missing and existing files are fs.ErrNotExist and fs.ErrExist.
type Store interface {
	probe(ctx context.Context) error
	makeRoot(ctx context.Context) error

	// create begins a draft, which is not seen at its path before publish.
	create(ctx context.Context, of shipmentID, path string) (draftWriter, error)
	// secure makes the finished drafts survive a power cut.
	secure() error
	// publish uses a draft up. It does nothing for one that is gone, unless it is old enough to have expired.
	publish(ctx context.Context, d draft, age time.Duration) error
	// settle makes the publishing of drafts survive a power cut.
	settle(ctx context.Context, published []draft) error
	discard(ctx context.Context, d draft) error
	sweep(ctx context.Context, isDead func(of shipmentID) bool) error

	read(ctx context.Context, path string) ([]byte, error)
	// write leaves all of a file or nothing.
	write(ctx context.Context, path string, content []byte, replace bool) error
	// remove does nothing for a file that is not there.
	remove(ctx context.Context, path string) error
	// list returns the files of one folder whose paths have a prefix.
	list(ctx context.Context, prefix string) ([]string, error)
	// walk visits every file that may be of the series.
	walk(ctx context.Context, visit func(path string) error) error
}

// draft is a whole file that has not been published.
type draft struct {
	Path string `json:"path"`
	// ID is the name of a temporary file, or that of an upload, whose parts have the ETags.
	ID    string   `json:"id"`
	ETags []string `json:"etags,omitempty"`
}

// draftWriter must be aborted unless finish has succeeded.
type draftWriter interface {
	io.Writer
	finish() (draft, error)
	abort()
}
