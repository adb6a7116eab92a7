package s3

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/base/tempfile"
)

// Download copies an object to a temporary file, which it returns at its start.
func (c *Client) Download(ctx context.Context, at s3url.URL) (*tempfile.File, error) {
	object, err := c.Head(ctx, at)
	if err != nil {
		return nil, err
	}
	copied, err := tempfile.New("garnish-*")
	if err != nil {
		return nil, fmt.Errorf("%s: cannot copy it to a temporary file: %s", at, err.Error()) // it is not the object that is missing
	}
	r := c.Open(ctx, object)
	defer r.Close()
	if _, err := io.Copy(io.NewOffsetWriter(copied, 0), r); err != nil {
		return nil, errors.Join(err, copied.Close())
	}
	return copied, nil
}
