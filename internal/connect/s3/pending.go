package s3

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/connect/amazon"
)

// Pending is an upload whose parts have all been sent. Any process can complete it, but only once.
type Pending struct {
	ID    string
	ETags []string
}

// Suspend takes the place of Commit, and leaves the object to [Client.Complete].
func (u *Upload) Suspend() (Pending, error) {
	if u.err == nil {
		u.err = u.sendPart()
	}
	if u.err != nil {
		return Pending{}, u.err
	}
	pending := Pending{ID: *u.id}
	for _, part := range u.parts {
		pending.ETags = append(pending.ETags, aws.ToString(part.ETag))
	}
	u.id = nil
	return pending, nil
}

// Complete makes an upload visible. One that has been completed or aborted may be an fs.ErrNotExist.
func (c *Client) Complete(ctx context.Context, at s3url.URL, pending Pending) error {
	var parts []types.CompletedPart
	for i, etag := range pending.ETags {
		parts = append(parts, types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &etag})
	}
	_, err := c.api.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &at.Bucket, Key: &at.Key, UploadId: &pending.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	err = describe(ctx, at, err)
	if amazon.HasCode(err, "NoSuchUpload") {
		return fmt.Errorf("%s: its upload: %w", at, fs.ErrNotExist)
	}
	return err
}

// Abandon removes the parts of an upload, if they are there.
func (c *Client) Abandon(ctx context.Context, at s3url.URL, pending Pending) error {
	return c.abort(ctx, at, &pending.ID)
}
