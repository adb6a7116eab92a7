package sqlout

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
)

// Within a transaction, PostgreSQL keeps every version of a row, and each upsert walks past them all.
// So once a long shipment is seen to repeat its keys, its rows are only checked against the table, and
// gathered in a temporary one. The last change to each key is then written from there.

const (
	stagedTable = "pg_temp.garnish_staged"
	// Staging begins after so many rows, if so many of them have had one key.
	rowsBeforeStaging, repeatsBeforeStaging = 8192, 16
	maxCountedKeys                          = 1 << 16
	// maxStagedBytes keeps the statement that writes them within its time.
	maxStagedBytes = 256 << 20
)

// errStagedRefused is for a fault that the check cannot find, such as in a constraint on columns that the rows keep.
var errStagedRefused = errors.New("a row was refused among many, so the shipment will be sent again to find it")

// staging is the state of one transaction, since its staged rows were last written.
type staging struct {
	rows    int
	repeats map[uint64]int // by the hash of a key
	isHot   bool

	columns []*column // of the rows that are staged, or nil
	bytes   int
}

var keySeed = maphash.MakeSeed()

func (g *staging) count(r run) {
	if g.repeats == nil {
		g.repeats = map[uint64]int{}
	}
	g.rows += len(r.rows)
	for _, row := range r.rows {
		var hash uint64
		for _, c := range row.cells {
			if c.column.isKey {
				hash += maphash.Bytes(keySeed, c.text) * uint64(2*c.column.number+1)
			}
		}
		if repeats := g.repeats[hash]; repeats > 0 || len(g.repeats) < maxCountedKeys {
			g.repeats[hash] = repeats + 1
			g.isHot = g.isHot || repeats >= repeatsBeforeStaging
		}
	}
}

// prepareStaging reports whether a run is to be staged. It first writes staged rows that the run cannot join.
func (s *postgresSession) prepareStaging(ctx context.Context, r run) (isStaged bool, err error) {
	g := &s.staging
	if g.columns != nil && slices.Equal(g.columns, r.columns) && g.bytes < maxStagedBytes {
		return true, nil
	}
	if err := s.finish(ctx, r.table); err != nil {
		return false, err
	}
	if r.table.key == nil || !r.table.stages || s.seen.stagedRefusal.Load() {
		return false, nil
	}
	if !g.isHot || g.rows < rowsBeforeStaging {
		g.count(r)
		return false, nil
	}
	g.columns = r.columns
	var definitions []string
	for number := range stagedArrays(r).count() {
		definitions = append(definitions, fmt.Sprintf("a%d text", number+1))
	}
	return true, s.script(ctx, fmt.Sprintf("CREATE TABLE %s (%s, place bigint) ON COMMIT DROP", stagedTable, strings.Join(definitions, ", ")))
}

func stagedArrays(r run) arrayStatement {
	arrays := rowArrays(r)
	arrays.marksDeletes = true
	return arrays
}

// checkAndStage inserts the rows whose keys are new, and has the others refused if they would be.
func (s *postgresSession) checkAndStage(ctx context.Context, r run) error {
	upserts := slices.DeleteFunc(slices.Clone(r.rows), isDeletion)
	if err := s.apply(ctx, insertStatement(r, onConflict(r.table, nil)), upserts); err != nil {
		return err
	}
	if len(upserts) < len(r.rows) {
		if _, err := s.superseded(ctx, r); err != nil { // which reads the keys of the deletes
			return err
		}
	}
	return s.stage(ctx, r)
}

func (s *postgresSession) stage(ctx context.Context, r run) error {
	statement := stagedArrays(r)
	place := fmt.Sprintf("%d + generate_subscripts($1::text[], 1)", s.staging.rows)
	statement.text = fmt.Sprintf("INSERT INTO %s SELECT * FROM %s", stagedTable, statement.given(place))
	s.staging.rows += len(r.rows)
	for _, row := range r.rows {
		s.staging.bytes += len(row.event)
	}
	return s.apply(ctx, statement, r.rows)
}

// finish writes the rows that are staged.
func (s *postgresSession) finish(ctx context.Context, t *table) error {
	if s.staging.columns == nil {
		return nil
	}
	r := run{table: t, columns: s.staging.columns}
	s.staging = staging{}
	arrays := stagedArrays(r)
	staged := stagedTable + " AS given"
	deleteMark := fmt.Sprintf("given.a%d", arrays.count())
	last := fmt.Sprintf("(SELECT * FROM %s WHERE %s IS NULL AND place IN (SELECT max(place) FROM %[1]s GROUP BY %[3]s)) AS given",
		staged, deleteMark, arrays.typedKey())
	for _, statement := range []string{
		"ANALYZE " + stagedTable,
		arrays.delete(staged) + " AND " + deleteMark + " IS NOT NULL",
		arrays.insert(last, onConflict(t, r.updated())),
		"DROP TABLE " + stagedTable,
	} {
		err := s.conn.ExecParams(ctx, statement, nil, nil, nil, nil).Read().Err
		if isPostgresRefusal(err) {
			s.seen.stagedRefusal.Store(true)
			return errStagedRefused
		}
		if err != nil {
			return err
		}
	}
	return nil
}
