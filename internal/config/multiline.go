package config

import (
	"cmp"
	"regexp"
)

// multiline makes text the format, unless something says otherwise.
func (c *checker) multiline(at string, s *Source) {
	if s.Multiline == "" {
		return
	}
	switch format := cmp.Or(formatOf(s), "text"); {
	case ReadsTopics(s) || s.Kinesis != nil || s.SQL != nil || s.Use != "":
		c.refuse(at, s, "applies only to text from a file or a URL", "multiline")
	case c.isFaulty(at + ".format"):
	case format != "text":
		c.refuse(at, s, "applies only to text, and this source is read as "+format+"; remove it or set format: text", "multiline")
	default:
		s.Format = format
	}
	if _, err := regexp.Compile(s.Multiline); err != nil {
		c.reportf(at+".multiline", "multiline must be an RE2 pattern: %v", err)
	}
}
