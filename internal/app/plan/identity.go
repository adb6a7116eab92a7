package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/config"
)

// Definition sums up the settings that decide which rows a table has. Stored
// tables carry it, so a new setting may count only when it is used.
func (p *Plan) Definition(t *config.Table) string {
	id := connectors.IdentityOf(p.Pipeline, &t.Source)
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
		Connector                                 string              `json:",omitempty"`
		SnapshotBy, SnapshotEndsWhen              string              `json:",omitempty"`
		Expire                                    time.Duration       `json:",omitempty"`
	}{
		File: id.File, URL: id.URL, Query: id.Query, Rows: id.Rows, Topic: id.Topic, TopicPattern: id.TopicPattern, Start: id.Start,
		Format: t.Format, Changelog: t.Changelog, Time: t.Time, Zone: definingZone(t), TimeFormat: t.TimeFormat, Where: t.Where,
		DeleteWhen: t.DeleteWhen, Delimiter: t.Delimiter, Encoding: t.Encoding, Decimal: t.Decimal, Follow: t.Follow,
		Sheet: t.Sheet, HeaderLine: t.HeaderLine, Set: t.Set, Types: t.Types, Nulls: t.Nulls, Multiline: t.Multiline,
		Columns: t.Columns, Quoting: t.Quoting, Totals: t.Totals, Merged: t.Merged, Repeats: t.Repeats, KeyFormat: t.KeyFormat,
		Until: t.Until, PrimaryKey: t.PrimaryKey, Connector: id.Connector, Expire: t.Expire,
	}
	if t.Snapshot != nil {
		parts.SnapshotBy, parts.SnapshotEndsWhen = t.Snapshot.By, t.Snapshot.EndsWhen
	}
	text, _ := json.Marshal(parts) // plain data always encodes
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

// definingZone returns the zone that counts in a table's definition. One that is
// only inherited does not count for a log, whose source may no longer have its history.
func definingZone(t *config.Table) string {
	inherited := config.SourceZones(&t.Source).Of(true)
	isLog := connectors.TraitsOf(&t.Source).Log && t.TopicPattern == "" // stored identities of patterns have the zone
	if t.Zone != "" || t.Time == "" || isLog || inherited == time.UTC {
		return t.Zone
	}
	return inherited.String()
}

// IdentityOfTable changes whenever an edit makes the table's kept rows useless.
func (p *Plan) IdentityOfTable(t *config.Table) string {
	return fmt.Sprintf("%s %q %q %t", p.Definition(t), t.Key, t.Normalize, t.Versioned)
}

// IdentityOfInput says what an input reads, so that it is known again under a new name.
func (p *Plan) IdentityOfInput(in *config.Input) string {
	return p.Definition(&config.Table{Source: in.Source})
}
