package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/connect/amazon"
)

// PartBytes is the most that an Upload holds in memory. S3 takes no part under 5 MiB but
// the last, and some providers want the others all of one size.
const PartBytes = 16 << 20

const (
	maxParts     = 10_000
	abortTimeout = 5 * time.Second
)

// Upload is an object that is being written, and that nobody sees before Commit. One
// that fits in a part takes a single request. After an error it can only be aborted.
type Upload struct {
	ctx     context.Context
	client  *Client
	at      s3url.URL
	replace bool

	unsent []byte
	id     *string // nil unless the service holds parts
	parts  []types.CompletedPart
	err    error
}

// Create sends nothing yet. The context covers the upload's life. Unless it may replace
// an object that is there, that is an fs.ErrExist from Commit.
func (c *Client) Create(ctx context.Context, at s3url.URL, replace bool) *Upload {
	return &Upload{ctx: ctx, client: c, at: at, replace: replace}
}

// WriteWhole makes an object of what a function writes, or leaves nothing.
func (c *Client) WriteWhole(ctx context.Context, at s3url.URL, replace bool, write func(io.Writer) error) error {
	upload := c.Create(ctx, at, replace)
	defer upload.Abort()
	err := write(upload)
	if err != nil && upload.err == nil {
		return err
	}
	return upload.Commit() // with the upload's own error, which write may not have wrapped
}

func (u *Upload) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && u.err == nil {
		if len(u.unsent) == PartBytes {
			u.err = u.sendPart()
			continue
		}
		n := min(len(p)-written, PartBytes-len(u.unsent))
		u.unsent = append(u.unsent, p[written:written+n]...)
		written += n
	}
	return written, u.err
}

func (u *Upload) sendPart() error {
	if len(u.parts) == maxParts {
		return fmt.Errorf("%s: an object can have at most %d GiB", u.at, maxParts*PartBytes>>30)
	}
	if u.id == nil {
		begun, err := u.client.api.CreateMultipartUpload(u.ctx, &s3.CreateMultipartUploadInput{Bucket: &u.at.Bucket, Key: &u.at.Key})
		if err != nil {
			return u.describe(err)
		}
		u.id = begun.UploadId
	}
	number := int32(len(u.parts) + 1)
	sent, err := u.client.api.UploadPart(u.ctx, &s3.UploadPartInput{
		Bucket: &u.at.Bucket, Key: &u.at.Key, UploadId: u.id, PartNumber: &number,
		Body: bytes.NewReader(u.unsent), ContentMD5: checksum(u.unsent),
	})
	if err != nil {
		return u.describe(err)
	}
	u.parts = append(u.parts, types.CompletedPart{PartNumber: &number, ETag: sent.ETag})
	u.unsent = u.unsent[:0]
	return nil
}

// Commit makes the object visible. After an outage, it may have done so all the same.
func (u *Upload) Commit() error {
	if u.err != nil {
		return u.err
	}
	var ifNoneMatch *string
	if !u.replace {
		ifNoneMatch = new("*")
	}
	if u.id == nil {
		_, err := u.client.api.PutObject(u.ctx, &s3.PutObjectInput{
			Bucket: &u.at.Bucket, Key: &u.at.Key, IfNoneMatch: ifNoneMatch,
			Body: bytes.NewReader(u.unsent), ContentMD5: checksum(u.unsent),
		})
		return u.describe(err)
	}
	if err := u.sendPart(); err != nil {
		return err
	}
	_, err := u.client.api.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &u.at.Bucket, Key: &u.at.Key, UploadId: u.id, IfNoneMatch: ifNoneMatch,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
	})
	if err == nil {
		u.id = nil
	}
	return u.describe(err)
}

// Abort removes the parts that were sent, unless they have been committed. What it
// cannot remove is left to [Client.AbortUploads], or to the bucket's lifecycle rules.
func (u *Upload) Abort() {
	if u.id == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortTimeout)
	defer cancel()
	_ = u.client.abort(ctx, u.at, u.id)
	u.id = nil
}

func (u *Upload) describe(err error) error {
	err = describe(u.ctx, u.at, err)
	switch {
	case hasStatus(err, http.StatusPreconditionFailed):
		return fmt.Errorf("%s: %w", u.at, fs.ErrExist)
	case amazon.HasCode(err, "NoSuchUpload"): // it was aborted from elsewhere, and can be begun again
		return &connector.OutageError{Err: err}
	}
	return err
}

func checksum(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

// AbortUploads removes what crashes have left of uploads, under a prefix and to the keys
// that pass a test. It also ends those that are still going on.
func (c *Client) AbortUploads(ctx context.Context, prefix s3url.URL, isOurs func(key string) bool) error {
	input := &s3.ListMultipartUploadsInput{Bucket: &prefix.Bucket, Prefix: &prefix.Key}
	for pages := s3.NewListMultipartUploadsPaginator(c.api, input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return describe(ctx, prefix, err)
		}
		for _, upload := range page.Uploads {
			at := s3url.URL{Bucket: prefix.Bucket, Key: aws.ToString(upload.Key)}
			if !isOurs(at.Key) {
				continue
			}
			if err := c.abort(ctx, at, upload.UploadId); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Client) abort(ctx context.Context, at s3url.URL, id *string) error {
	_, err := c.api.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &at.Bucket, Key: &at.Key, UploadId: id})
	err = describe(ctx, at, err)
	if amazon.HasCode(err, "NoSuchUpload") {
		return nil
	}
	return err
}
