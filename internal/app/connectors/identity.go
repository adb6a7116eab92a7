package connectors

import (
	"net/url"
	"path/filepath"

	"example.com/garnish/internal/config"
)

// Identity is the settings that say which records a source has. They are hashed
// into stored state, so a kind must never change what it puts here. Credentials do
// not count: changing a password must not cost a table its history.
type Identity struct {
	File                       string
	URL, Query, Rows           string
	Topic, TopicPattern, Start string
	Connector                  string
}

// IdentityOf returns the identity of a source of p.
func IdentityOf(p *config.Pipeline, src *config.Source) Identity {
	return kindOf(src).identity(src, config.Dir(p))
}

func identityOfURL(address, dir string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	if parsed.Scheme == "sqlite" {
		return identityOfPath(parsed.Opaque+parsed.Path, dir)
	}
	parsed.User = nil
	return parsed.String()
}

// identityOfPath is the same from any working directory, and when the
// pipeline's folder is moved.
func identityOfPath(path, dir string) string {
	dir, dirErr := filepath.Abs(dir)
	whole, pathErr := filepath.Abs(path)
	if path == StandardStream || dirErr != nil || pathErr != nil {
		return path
	}
	within, err := filepath.Rel(dir, whole)
	if err != nil || !filepath.IsLocal(within) {
		return whole
	}
	return filepath.ToSlash(within)
}
