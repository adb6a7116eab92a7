package connectors

import (
	"strings"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/sql"
	"example.com/garnish/internal/data/source"
)

// sqlKind is a query on a database, or a table that is read whole or written.
type sqlKind struct{}

func (sqlKind) reads(src *config.Source) bool { return src.SQL != nil }

func (sqlKind) traits(src *config.Source) Traits {
	traits := Traits{Kind: "sql", Remote: true, Cadence: remoteCadence}
	if path, ok := strings.CutPrefix(src.SQL.URL, "sqlite:"); ok {
		traits.Database = path
	}
	return traits
}

func (sqlKind) identity(src *config.Source, dir string) Identity {
	query := src.SQL.Query
	if src.SQL.Table != "" {
		query = "TABLE " + src.SQL.Table
	}
	return Identity{URL: identityOfURL(src.SQL.URL, dir), Query: query}
}

func (k sqlKind) open(o *Opener, r request) (source.Source, error) { return k.connect(o, r, nil) }

func (k sqlKind) openFetcher(o *Opener, t *config.Table) (connector.Fetcher, error) {
	return k.connect(o, requestFor(t), t.Key)
}

func (sqlKind) connect(o *Opener, r request, key []string) (*sql.Source, error) {
	database, err := sql.New(r.title(), *r.SQL, key)
	if err != nil {
		return nil, err
	}
	o.Cleanup.Push(database.Close)
	return database, nil
}
