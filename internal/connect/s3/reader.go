package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"example.com/garnish/connector"
)

// maxBreaks is how many downloads in a row may break off before their first byte.
const maxBreaks = 3

// ErrChanged is wrapped by the error of a Reader whose object has been replaced or removed.
var ErrChanged = errors.New("the object was replaced or removed while it was being read")

// Reader delivers one version of an object, and never bytes of another. When a
// download breaks off, it asks for the rest.
type Reader struct {
	ctx    context.Context
	client *Client
	object Object
	offset int64
	body   io.ReadCloser // nil, or what follows offset
}

// Open asks for nothing until the first Read. The context covers the reader's life.
func (c *Client) Open(ctx context.Context, object Object) *Reader {
	return &Reader{ctx: ctx, client: c, object: object}
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.offset >= r.object.Size {
		return 0, io.EOF
	}
	if len(p) == 0 {
		return 0, nil
	}
	p = p[:min(int64(len(p)), r.object.Size-r.offset)]
	var broken error
	for range maxBreaks {
		if err := r.download(); err != nil {
			return 0, err
		}
		var n int
		n, broken = io.ReadAtLeast(r.body, p, 1)
		if n > 0 {
			r.offset += int64(n)
			return n, nil
		}
		r.Close()
	}
	// The cause is not wrapped, or a reader above would take it for the end of the object.
	return 0, &connector.OutageError{Err: fmt.Errorf("%s: the download broke off: %s", r.object, broken.Error())}
}

// download begins one, unless it is under way.
func (r *Reader) download() error {
	if r.body != nil {
		return nil
	}
	input := &s3.GetObjectInput{Bucket: &r.object.Bucket, Key: &r.object.Key}
	if r.object.ETag != "" {
		input.IfMatch = new(`"` + r.object.ETag + `"`)
	}
	if r.offset > 0 {
		input.Range = new(fmt.Sprintf("bytes=%d-", r.offset))
	}
	reply, err := r.client.api.GetObject(r.ctx, input)
	err = describe(r.ctx, r.object.URL, err)
	isGone := errors.Is(err, fs.ErrNotExist) || hasStatus(err, http.StatusPreconditionFailed) || hasStatus(err, http.StatusRequestedRangeNotSatisfiable)
	switch {
	case isGone:
		return fmt.Errorf("%s: %w", r.object, ErrChanged)
	case err != nil:
		return err
	case r.object.ETag != "" && reply.ETag != nil && unquote(reply.ETag) != r.object.ETag:
		reply.Body.Close()
		return fmt.Errorf("%s: %w", r.object, ErrChanged)
	case r.offset > 0 && reply.ContentRange == nil:
		reply.Body.Close()
		return fmt.Errorf("%s: the server cannot send a part of an object", r.object)
	}
	r.body = reply.Body
	return nil
}

// Seek implements io.Seeker.
func (r *Reader) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += r.offset
	case io.SeekEnd:
		offset += r.object.Size
	}
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	if offset != r.offset {
		r.Close()
	}
	r.offset = offset
	return offset, nil
}

// Close ends the download that is under way.
func (r *Reader) Close() error {
	if r.body != nil {
		r.body.Close() // nothing is lost if closing fails after reading
		r.body = nil
	}
	return nil
}
