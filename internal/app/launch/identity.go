package launch

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"example.com/garnish/internal/config"
)

// definition sums up the settings that decide which rows a table has. Stored
// tables carry it, so a new setting may count only when it is used. Credentials
// do not count: changing a password must not cost a table its history.
func (e *Engine) definition(t *config.Table) string {
	parts := struct {
		File, URL, Query, Rows, Format, Changelog string              `json:",omitempty"`
		Time, Zone, TimeFormat, Where, DeleteWhen string              `json:",omitempty"`
		Delimiter, Encoding, Decimal, Sheet       string              `json:",omitempty"`
		Topic, TopicPattern, Start                string              `json:",omitempty"`
		Follow                                    bool                `json:",omitempty"`
		HeaderLine                                int                 `json:",omitempty"`
		Set                                       []config.Assignment `json:",omitempty"`
		Types                                     config.Types        `json:",omitzero"`
		Nulls                                     []string            `json:",omitempty"`
		Columns                                   []string            `json:",omitempty"`
		Quoting, Totals, Merged, Repeats          string              `json:",omitempty"`
		Multiline, KeyFormat                      string              `json:",omitempty"`
		Until                                     string              `json:",omitempty"`
		PrimaryKey                                []string            `json:",omitempty"`
	}{
		Format: t.Format, Changelog: t.Changelog, Time: t.Time, Zone: definingZone(t), TimeFormat: t.TimeFormat, Where: t.Where,
		DeleteWhen: t.DeleteWhen, Delimiter: t.Delimiter, Encoding: t.Encoding, Decimal: t.Decimal, Follow: t.Follow,
		Sheet: t.Sheet, HeaderLine: t.HeaderLine, Set: t.Set, Types: t.Types, Nulls: t.Nulls, Multiline: t.Multiline,
		Columns: t.Columns, Quoting: t.Quoting, Totals: t.Totals, Merged: t.Merged, Repeats: t.Repeats, KeyFormat: t.KeyFormat,
		Until: t.Until, PrimaryKey: t.PrimaryKey,
	}
	switch {
	case config.ReadsTopics(&t.Source):
		parts.Topic, parts.TopicPattern, parts.Start = t.Topic, t.TopicPattern, t.Start
	case t.SQL != nil:
		parts.URL = e.identityOfURL(t.SQL.URL)
		parts.Query = t.SQL.Query
	case t.HTTP != nil:
		parts.URL = e.identityOfURL(t.HTTP.URL)
		parts.Rows = t.HTTP.Rows
	default:
		parts.File = e.identityOfPath(t.File)
	}
	text, _ := json.Marshal(parts) // plain data always encodes
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// definingZone returns the zone that counts in a table's definition. One that is
// only inherited does not count for a log, whose source may no longer have its history.
func definingZone(t *config.Table) string {
	inherited := config.SourceZones(&t.Source).Of(true)
	isLog := t.Topic != "" || t.Follow
	if t.Zone != "" || t.Time == "" || isLog || inherited == time.UTC {
		return t.Zone
	}
	return inherited.String()
}

// identityOfTable changes whenever an edit makes the table's kept rows useless.
func (e *Engine) identityOfTable(t *config.Table) string {
	return fmt.Sprintf("%s %q %q %t", e.definition(t), t.Key, t.Normalize, t.Versioned)
}

func (e *Engine) identityOfURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	if parsed.Scheme == "sqlite" {
		return e.identityOfPath(parsed.Opaque + parsed.Path)
	}
	parsed.User = nil
	return parsed.String()
}

// identityOfPath is the same from any working directory, and when the
// pipeline's folder is moved.
func (e *Engine) identityOfPath(path string) string {
	dir, dirErr := filepath.Abs(config.Dir(e.pipeline))
	whole, pathErr := filepath.Abs(path)
	if path == standardStream || dirErr != nil || pathErr != nil {
		return path
	}
	if within, err := filepath.Rel(dir, whole); err == nil && filepath.IsLocal(within) {
		return filepath.ToSlash(within)
	}
	return whole
}
