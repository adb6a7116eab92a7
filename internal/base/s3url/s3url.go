// Package s3url reads the URLs of objects in S3.
package s3url

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	scheme      = "s3://"
	maxKeyBytes = 1024
)

// bucketName is wider than Amazon's rule, for old buckets and other providers.
var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// URL names an object, or with a part of a key the objects that start with it.
type URL struct{ Bucket, Key string }

// Is reports whether a path is meant as a URL of S3.
func Is(path string) bool { return strings.HasPrefix(path, scheme) }

// Parse reads s3://BUCKET/KEY. As in Amazon's own tools, the key is taken as it is
// written: it has no escapes, no query and no folders to resolve.
func Parse(text string) (URL, error) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(text, scheme), "/")
	switch {
	case strings.Contains(bucket, "@"):
		return URL{}, errors.New("an s3:// URL takes no login; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case !Is(text) || !bucketName.MatchString(bucket):
		return URL{}, errors.New("an s3:// URL must start with the name of a bucket, as in s3://bucket/key")
	case key == "" || strings.HasSuffix(key, "/"):
		return URL{}, fmt.Errorf("%s is a folder; add the name of a file", text)
	case len(key) > maxKeyBytes || !utf8.ValidString(key):
		return URL{}, fmt.Errorf("a key of S3 must be UTF-8 of at most %d bytes", maxKeyBytes)
	}
	return URL{Bucket: bucket, Key: key}, nil
}

func (u URL) String() string { return scheme + u.Bucket + "/" + u.Key }
