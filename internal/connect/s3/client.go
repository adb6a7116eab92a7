// Package s3 lists, reads and writes the objects of Amazon S3, or of another provider
// that speaks its protocol.
//
// Every error names its object. One that may pass is a *connector.OutageError, and one
// for a missing object is an fs.ErrNotExist.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/amazon"
)

// Client is safe for concurrent use, and needs no closing.
type Client struct{ api *s3.Client }

// New connects to nothing. What the settings leave out comes from the AWS SDK's usual ones.
func New(settings config.S3) (*Client, error) {
	cfg, err := amazon.Load(settings.Region)
	if err != nil {
		return nil, err
	}
	return &Client{api: s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, amazon.DefaultRegion)
		if settings.Endpoint != "" {
			o.BaseEndpoint = &settings.Endpoint
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		// Many providers refuse the SDK's own checksums. All take the MD5 that an Upload sends.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})}, nil
}

// Object is one version of what a key holds.
type Object struct {
	s3url.URL
	Size     int64
	ETag     string // without quotes
	Modified time.Time
}

// Probe checks that a bucket is there, and that the credentials are known. It passes
// credentials that may only write, since nothing but a write would try those.
func (c *Client) Probe(ctx context.Context, prefix s3url.URL) error {
	_, err := c.api.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &prefix.Bucket, Prefix: &prefix.Key, MaxKeys: aws.Int32(1)})
	err = describe(ctx, prefix, err)
	if amazon.HasCode(err, "AccessDenied") {
		return nil
	}
	return err
}

// Head describes an object.
func (c *Client) Head(ctx context.Context, at s3url.URL) (Object, error) {
	reply, err := c.api.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &at.Bucket, Key: &at.Key})
	if err != nil {
		return Object{}, describe(ctx, at, err)
	}
	return Object{URL: at, Size: aws.ToInt64(reply.ContentLength), ETag: unquote(reply.ETag), Modified: aws.ToTime(reply.LastModified)}, nil
}

// List yields the objects whose keys start with a prefix, a page of them in memory at a
// time. Providers differ in their order. An error is the last thing that it yields.
func (c *Client) List(ctx context.Context, prefix s3url.URL) iter.Seq2[Object, error] {
	return c.list(ctx, prefix, nil)
}

// ListFolder is List for the keys that have no slash after the prefix.
func (c *Client) ListFolder(ctx context.Context, prefix s3url.URL) iter.Seq2[Object, error] {
	return c.list(ctx, prefix, new("/"))
}

func (c *Client) list(ctx context.Context, prefix s3url.URL, delimiter *string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		// XML cannot hold every character of a key.
		input := &s3.ListObjectsV2Input{Bucket: &prefix.Bucket, Prefix: &prefix.Key, Delimiter: delimiter, EncodingType: types.EncodingTypeUrl}
		for pages := s3.NewListObjectsV2Paginator(c.api, input); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(Object{}, describe(ctx, prefix, err))
				return
			}
			for _, entry := range page.Contents {
				at := s3url.URL{Bucket: prefix.Bucket, Key: decodeKey(entry.Key, page.EncodingType)}
				object := Object{URL: at, Size: aws.ToInt64(entry.Size), ETag: unquote(entry.ETag), Modified: aws.ToTime(entry.LastModified)}
				if !yield(object, nil) {
					return
				}
			}
		}
	}
}

// Delete removes an object, if there is one.
func (c *Client) Delete(ctx context.Context, at s3url.URL) error {
	_, err := c.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &at.Bucket, Key: &at.Key})
	err = describe(ctx, at, err)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func decodeKey(key *string, encoding types.EncodingType) string {
	decoded, err := url.QueryUnescape(aws.ToString(key))
	if err != nil || encoding != types.EncodingTypeUrl {
		return aws.ToString(key)
	}
	return decoded
}

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

type missingError struct{}

func (missingError) Error() string { return "no such object" }
func (missingError) Unwrap() error { return fs.ErrNotExist }

// describe returns nil for nil.
func describe(ctx context.Context, at s3url.URL, err error) error {
	if err == nil {
		return nil
	}
	cause := amazon.Classify(ctx, err)
	region := regionToUse(err)
	switch {
	case region != "":
		return fmt.Errorf("%s: the bucket is in %s; set s3: {region: %[2]s}, or AWS_REGION", at, region)
	case amazon.HasCode(cause, "NoSuchKey", "NotFound"):
		cause = missingError{}
	case amazon.HasCode(cause, "NoSuchBucket"):
		return fmt.Errorf("%s: there is no bucket %s; create it, or check its name and s3.endpoint", at, at.Bucket)
	case amazon.HasCode(cause, "AccessDenied", "Forbidden", "InvalidAccessKeyId", "SignatureDoesNotMatch"):
		return fmt.Errorf("%s: %w; check the AWS credentials and what they may do", at, cause)
	}
	return fmt.Errorf("%s: %w", at, cause)
}

// regionToUse returns "" unless a request was signed for the wrong region.
func regionToUse(err error) string {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || reply.HTTPStatusCode() != http.StatusMovedPermanently {
		return ""
	}
	return reply.Response.Header.Get("X-Amz-Bucket-Region")
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*amazon.Error](err)
	return ok && refusal.Status == status
}
