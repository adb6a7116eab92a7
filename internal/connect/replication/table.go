package replication

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/connect/sql"
)

// table is what the catalogue says of the table that is followed.
type table struct {
	OID          uint32
	Schema, Name string
	Kind         string
	Owned        bool // by the user, who may therefore publish it
	HasChildren  bool
	Columns      []column
	PrimaryKey   []string
	Heaps        []heap
	// Publication is nil if there is none of the name.
	Publication *publication
}

type column struct {
	Name      string
	Generated bool
	Version   string // changes whenever the column is altered
}

// heap is the table or, if it is partitioned, one of its partitions.
type heap struct {
	Name     string // in quotes
	Logged   bool
	File     uint32   // changes when it is truncated
	Full     bool     // the log has all of a row as it was
	Identity []string // or else these columns
}

const (
	ordinaryKind    = "r"
	partitionedKind = "p"
)

// indexColumns takes a relation's alias and a condition on its index i.
const indexColumns = `(SELECT json_agg(a.attname ORDER BY k.place)
	FROM pg_catalog.pg_index i, unnest(i.indkey::int2[]) WITH ORDINALITY k(number, place), pg_catalog.pg_attribute a
	WHERE i.indrelid = %[1]s.oid AND i.indisvalid AND i.indimmediate AND %[2]s
		AND k.place <= i.indnkeyatts AND a.attrelid = %[1]s.oid AND a.attnum = k.number)`

// tableQuery takes no lock on the table. $2 names the publication or, if $3, starts its name.
var tableQuery = `SELECT json_build_object(
	'OID', c.oid::bigint, 'Schema', n.nspname, 'Name', c.relname, 'Kind', c.relkind, 'Owned', pg_has_role(c.relowner, 'USAGE'),
	'HasChildren', EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid),
	'Columns', (SELECT json_agg(json_build_object('Name', attname, 'Generated', attgenerated <> '', 'Version', xmin::text) ORDER BY attnum)
		FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
	'PrimaryKey', ` + fmt.Sprintf(indexColumns, "c", "i.indisprimary") + `,
	'Heaps', (WITH RECURSIVE tree(oid) AS (SELECT c.oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits, tree WHERE inhparent = tree.oid)
		SELECT json_agg(json_build_object(
			'Name', h.oid::regclass::text, 'Logged', h.relpersistence = 'p' AND h.relkind = 'r', 'File', h.relfilenode::bigint, 'Full', h.relreplident = 'f',
			'Identity', ` + fmt.Sprintf(indexColumns, "h", "(h.relreplident = 'd' AND i.indisprimary OR h.relreplident = 'i' AND i.indisreplident)") + `) ORDER BY h.oid)
		FROM tree JOIN pg_catalog.pg_class h USING (oid) WHERE h.relkind <> 'p'),
	'Publication', (SELECT json_build_object(
			'OID', p.oid::bigint, 'Entry', (SELECT r.oid::bigint FROM pg_catalog.pg_publication_rel r WHERE r.prpubid = p.oid AND r.prrelid = c.oid),
			'Complete', p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate)
		FROM pg_catalog.pg_publication p WHERE p.pubname = $2::text || CASE WHEN $3::boolean THEN '_' || c.oid ELSE '' END))
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = to_regclass($1)`

// describe returns nil if there is no such table. It looks for the publication that goes with a slot.
func (s *Source) describe(ctx context.Context, db *session, slot string) (*table, error) {
	name, isPrefix := s.config.Publication, "false"
	if name == "" {
		name, isPrefix = familyOf(slot), "true"
	}
	tables, err := ask[table](ctx, db, tableQuery, s.table, name, isPrefix)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	return &tables[0], nil
}

func (t *table) quoted() string { return sql.QuotePostgres(t.Schema, t.Name) }

func (t *table) hasColumn(name string) bool {
	return slices.ContainsFunc(t.Columns, func(c column) bool { return c.Name == name && !c.Generated })
}

// fingerprint changes whenever the log may have left out some of the table's changes. For a
// copy, that includes changes to its columns or its partitions, which alter rows and log none.
func (t *table) fingerprint(events bool) string {
	facts := fmt.Sprint(t.OID)
	if t.Publication != nil {
		facts += fmt.Sprint(" ", t.Publication.OID, t.Publication.Entry, t.Publication.Complete)
	}
	for _, h := range t.Heaps {
		if !h.Logged {
			facts += " unlogged"
		}
	}
	if events {
		return digest(facts)[:8]
	}
	facts += fmt.Sprint(t.PrimaryKey, t.HasChildren)
	for _, c := range t.Columns {
		facts += fmt.Sprintf(" %q %s", c.Name, c.Version)
	}
	for _, h := range t.Heaps {
		facts += fmt.Sprint(" ", h.Full, h.Identity)
		if t.Kind == partitionedKind {
			facts += fmt.Sprint(h.File)
		}
	}
	return digest(facts)[:12]
}

// checkFollowable refuses a table whose changes are not all in the log.
func (t *table) checkFollowable() error {
	const advice = "; remove follow to reload it every refresh"
	if t.Kind != ordinaryKind && t.Kind != partitionedKind {
		return fmt.Errorf("%s is no table, and only a table can be followed"+advice, t.quoted())
	}
	if t.Kind == ordinaryKind && t.HasChildren {
		return fmt.Errorf("other tables inherit from %s, and the log has their changes apart; follow each of them", t.quoted())
	}
	for _, h := range t.Heaps {
		if !h.Logged {
			return fmt.Errorf("%s is unlogged or foreign, so its changes are not in the log"+advice, h.Name)
		}
	}
	return nil
}

// checkIdentity refuses a table whose updates and deletes would fail if it were published.
func (t *table) checkIdentity() error {
	for _, h := range t.Heaps {
		if !h.Full && h.Identity == nil {
			return fmt.Errorf("%s has no replica identity, so following it would make its updates and deletes fail; "+
				"give it a primary key that is not deferrable, or run ALTER TABLE %[1]s REPLICA IDENTITY FULL", h.Name)
		}
	}
	return nil
}

// logs reports whether every update and delete says what its row had in some columns.
func (t *table) logs(columns []string) bool {
	for _, name := range columns {
		lacks := func(h heap) bool { return !h.Full && !slices.Contains(h.Identity, name) }
		if !t.hasColumn(name) || slices.ContainsFunc(t.Heaps, lacks) {
			return false
		}
	}
	return len(columns) > 0
}

// keyOf returns the columns by which changes name their rows, or nil if there are none.
func (s *Source) keyOf(t *table) ([]string, error) {
	usable := func(columns []string) bool { return len(columns) > 0 && (s.config.Mode == Once || t.logs(columns)) }
	full := fmt.Sprintf("run ALTER TABLE %s REPLICA IDENTITY FULL", t.quoted())
	named := s.config.PrimaryKey
	for _, name := range named {
		if !t.hasColumn(name) {
			return nil, fmt.Errorf("primary_key names %q, and the log of %s has no such column", name, t.quoted())
		}
	}
	switch {
	case usable(named):
		return named, nil
	case named != nil:
		return nil, fmt.Errorf("the log does not have the old values of %s; remove primary_key, or %s", strings.Join(named, ", "), full)
	case usable(t.PrimaryKey):
		return t.PrimaryKey, nil
	case s.config.NeedsKey:
		return nil, fmt.Errorf("%s has no primary key that its log goes by; set key to the columns that identify a row", t.quoted())
	case len(t.Heaps) > 0 && usable(t.Heaps[0].Identity):
		return t.Heaps[0].Identity, nil
	case s.config.Events || s.config.Mode == Once || !slices.ContainsFunc(t.Heaps, func(h heap) bool { return !h.Full }):
		return nil, nil
	}
	return nil, fmt.Errorf("the log does not say which row of %s a change is about; %s, and the same for any partitions", t.quoted(), full)
}
