package config

import (
	"cmp"
	"net/url"
	"strings"

	"example.com/garnish/internal/base/s3url"
)

// S3Of returns the settings of a source or an output, whose own may be nil, with
// the pipeline's for what they leave out.
func S3Of(p *Pipeline, own *S3) S3 {
	shared := cmp.Or(p.S3, &S3{})
	own = cmp.Or(own, &S3{})
	return S3{Endpoint: cmp.Or(own.Endpoint, shared.Endpoint), Region: cmp.Or(own.Region, shared.Region)}
}

// SourceS3 is S3Of for a source that has been checked.
func SourceS3(s *Source) S3 { return ofSource(s).s3 }

// objectSource checks what sets objects apart from files, which may grow.
func (c *checker) objectSource(at string, s *Source) {
	switch {
	case IsTable(s):
		c.refuse(at, s, "does not apply to a table in S3, which is reloaded when its objects change", "follow")
	case !strings.ContainsAny(s.File, "*?["):
		c.refuse(at, s, "needs a glob in S3, such as s3://bucket/events/*.jsonl: an object cannot grow, so it is new objects that are followed", "follow")
	}
}

// s3 checks the s3 setting at a path, which may be nil.
func (c *checker) s3(at string, settings *S3) {
	if settings != nil {
		c.endpoint(at+".endpoint", settings.Endpoint)
	}
}

// s3File checks the s3 setting of the source or output at a path, and its file if that is in S3.
func (c *checker) s3File(at, file string, settings *S3) {
	c.s3(at+".s3", settings)
	if s3url.Is(file) {
		if _, err := s3url.Parse(file); err != nil {
			c.reportf(at+".file", "%v", err)
		}
	} else if settings != nil && !c.isFaulty(at+".file") {
		c.reportf(at+".s3", "s3 applies only to a file that starts with s3://")
	}
}

func (c *checker) endpoint(at, address string) {
	if address == "" {
		return
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		c.reportf(at, "endpoint must be an http:// or https:// URL")
	case u.User != nil || u.RawQuery != "":
		c.reportf(at, "endpoint takes no login and no query; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
}
