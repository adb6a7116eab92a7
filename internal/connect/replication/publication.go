package replication

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/connect/sql"
)

// publication is what the catalogue says of one, for the table that is followed.
type publication struct {
	OID      uint32
	Entry    uint32 // the OID of the table's entry, or 0 if it is not listed by name
	Complete bool   // it has every kind of change
}

// selection is the part of a table that is published, and so the part that its snapshot has.
type selection struct {
	Columns []string `json:"attnames"`  // nil before PostgreSQL 15, for all
	Filter  string   `json:"rowfilter"` // an expression that the server has written, or ""
}

func (s *Source) publicationName(t *table, slot string) string {
	if s.config.Publication != "" {
		return s.config.Publication
	}
	return fmt.Sprintf("%s_%d", familyOf(slot), t.OID)
}

// server is what the database and the user must offer.
type server struct {
	Version   int
	WALLevel  string
	MayCreate bool
}

const (
	serverQuery = `SELECT json_build_object('Version', current_setting('server_version_num')::int,
		'WALLevel', current_setting('wal_level'), 'MayCreate', has_database_privilege(current_database(), 'CREATE'))`
	oldestVersion = 13_00_00
	// generatedVersion refuses the updates of a published table whose replica identity has a generated column.
	generatedVersion = 18_00_00
)

func askServer(ctx context.Context, db *session) (server, error) {
	rows, err := ask[server](ctx, db, serverQuery)
	switch {
	case err != nil:
		return server{}, err
	case rows[0].Version < oldestVersion:
		return server{}, errors.New("following a table needs PostgreSQL 13 or later")
	case rows[0].WALLevel != "logical":
		return server{}, fmt.Errorf("the server's wal_level is %s, and following a table needs logical; run ALTER SYSTEM SET wal_level = logical, and restart the server", rows[0].WALLevel)
	}
	return rows[0], nil
}

// creation returns the statement that publishes a table, unless the user may not run it.
func creation(name string, t *table, at server) (string, error) {
	statement := fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s WITH (publish_via_partition_root = true", sql.QuotePostgres(name), t.quoted())
	if at.Version >= generatedVersion {
		statement += ", publish_generated_columns = stored"
	}
	statement += ")"
	if !t.Owned || !at.MayCreate {
		return "", fmt.Errorf("to publish %s the user must own it and have CREATE on the database; have its owner run this: %s", t.quoted(), statement)
	}
	return statement, nil
}

// publish takes a lock that neither readers nor writers of the table wait for.
func publish(ctx context.Context, db *session, statement string) error {
	err := db.use(ctx, func(ctx context.Context, conn *pgconn.PgConn) error {
		return execute(ctx, conn, "SET LOCAL lock_timeout = '20s'; SET LOCAL transaction_read_only = off; "+statement)
	})
	if code := codeOf(err); code == codeDuplicateObject || code == codeDuplicateKey {
		return nil // another instance was first
	}
	return err
}

const selectionQuery = `SELECT to_json(t) FROM pg_catalog.pg_publication_tables t WHERE pubname = $1 AND schemaname = $2 AND tablename = $3`

// selectionOf checks a publication that exists.
func (s *Source) selectionOf(ctx context.Context, db *session, name string, t *table) (selection, error) {
	found, err := ask[selection](ctx, db, selectionQuery, name, t.Schema, t.Name)
	alter := "ALTER PUBLICATION " + sql.QuotePostgres(name)
	switch {
	case err != nil:
		return selection{}, err
	case len(found) == 0 && t.Kind == partitionedKind:
		return selection{}, fmt.Errorf("publication %s does not have %s as one table; add it, and run %s SET (publish_via_partition_root = true)", name, t.quoted(), alter)
	case len(found) == 0:
		return selection{}, fmt.Errorf("publication %s does not have %s; run %s ADD TABLE %[2]s", name, t.quoted(), alter)
	case !s.config.Events && !t.Publication.Complete:
		return selection{}, fmt.Errorf("publication %s leaves out some kinds of change; run %s SET (publish = 'insert, update, delete, truncate')", name, alter)
	}
	return found[0], nil
}

// columnsOf returns those of a table that its changes have.
func (p selection) columnsOf(t *table) (names []string) {
	for _, c := range t.Columns {
		if !c.Generated && (p.Columns == nil || slices.Contains(p.Columns, c.Name)) {
			names = append(names, c.Name)
		}
	}
	return names
}

// query returns the statement that reads the rows, in the order of some columns.
func (p selection) query(t *table, order []string) string {
	text := "SELECT " + quoteEach(p.columnsOf(t)) + " FROM " + t.quoted()
	if p.Filter != "" {
		text += " WHERE " + p.Filter
	}
	if len(order) > 0 {
		text += " ORDER BY " + quoteEach(order)
	}
	return text
}

func quoteEach(columns []string) string {
	quoted := make([]string, len(columns))
	for i, name := range columns {
		quoted[i] = sql.QuotePostgres(name)
	}
	return strings.Join(quoted, ", ")
}
