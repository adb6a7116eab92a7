package config

import (
	"fmt"
	"regexp"
)

// urlScheme leaves out schemes of one letter, which are Windows drives.
var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// CheckPath refuses a URL where a path belongs. The system would take it for a
// path within a folder such as "s3:".
func CheckPath(path string) error {
	if scheme := urlScheme.FindString(path); scheme != "" {
		return fmt.Errorf("%s is not supported here; give a path on this machine", scheme)
	}
	return nil
}
