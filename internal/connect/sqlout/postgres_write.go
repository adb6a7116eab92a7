package sqlout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// collisions is what an output's upserts have met, so that what has failed once is not tried again.
type collisions struct {
	inTable       atomic.Bool // a key that was there
	inRun         atomic.Bool // a key twice in one statement
	stagedRefusal atomic.Bool // a row that was refused only after it had been staged
}

const uniqueViolation, rowMetTwice = "23505", "21000"

// write tries the quickest way first.
func (s *postgresSession) write(ctx context.Context, r run) error {
	isStaged, err := s.prepareStaging(ctx, r)
	switch {
	case err != nil:
		return err
	case isStaged:
		return s.atomically(ctx, r, s.checkAndStage)
	case slices.ContainsFunc(r.rows, isDeletion):
		return s.atomically(ctx, r, s.merge)
	}
	if !s.seen.inTable.Load() && canCopy(r) {
		err := s.atomically(ctx, r, s.copy)
		if r.table.key == nil || !hasCode(err, uniqueViolation) {
			return err
		}
		s.seen.inTable.Store(true)
	}
	if !s.seen.inRun.Load() {
		err := s.atomically(ctx, r, s.upsert)
		if r.table.key == nil || !hasCode(err, rowMetTwice) {
			return err
		}
		s.seen.inRun.Store(true)
	}
	return s.atomically(ctx, r, s.merge)
}

func (s *postgresSession) atomically(ctx context.Context, r run, write func(context.Context, run) error) error {
	if err := s.script(ctx, "SAVEPOINT garnish"); err != nil {
		return err
	}
	refusal := write(ctx, r)
	if refusal == nil {
		return s.script(ctx, "RELEASE garnish")
	}
	if !isPostgresRefusal(refusal) {
		return refusal
	}
	if err := s.script(ctx, "ROLLBACK TO garnish; RELEASE garnish"); err != nil {
		return err
	}
	return refusal
}

// canCopy reports false if a row needs a default, which COPY has no way to ask for.
func canCopy(r run) bool {
	if !r.table.copies {
		return false
	}
	defaults := 0
	for _, c := range r.columns {
		if c.fallback != "" {
			defaults++
		}
	}
	for _, row := range r.rows {
		given := 0
		for i := 0; i < len(row.cells) && given < defaults; i++ {
			if row.cells[i].column.fallback != "" {
				given++
			}
		}
		if given < defaults {
			return false
		}
	}
	return true
}

func (s *postgresSession) copy(ctx context.Context, r run) error {
	values := make([]value, len(r.table.columns))
	text := s.text[:0]
	for _, row := range r.rows {
		row.spread(values)
		for _, c := range r.columns {
			text = append(appendCopyValue(text, values[c.number]), '\t')
		}
		text[len(text)-1] = '\n'
	}
	s.text = text
	statement := fmt.Sprintf("COPY %s (%s) FROM STDIN", r.table.quoted, joinEach(r.columns, ", ", quotedName))
	_, err := s.conn.CopyFrom(ctx, bytes.NewReader(text), statement)
	return err
}

var copyEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendCopyValue(dst []byte, v value) []byte {
	if v.isNull() {
		return append(dst, `\N`...)
	}
	copied := 0
	for i, c := range v.text {
		if escape := copyEscapes[c]; escape != 0 {
			dst = append(append(dst, v.text[copied:i]...), '\\', escape)
			copied = i + 1
		}
	}
	return append(dst, v.text[copied:]...)
}

// upsert is a plain insert if there is no key.
func (s *postgresSession) upsert(ctx context.Context, r run) error {
	return s.apply(ctx, insertStatement(r, onConflict(r.table, r.updated())), r.rows)
}

// merge writes only the last change to each key, since a statement cannot change a row twice. The
// upserts before that are still offered to the table, so that one which it would refuse is refused.
func (s *postgresSession) merge(ctx context.Context, r run) error {
	isSuperseded, err := s.superseded(ctx, r)
	if err != nil {
		return err
	}
	var earlier, deletes, last []*row
	for i, row := range r.rows {
		switch {
		case row.deletes:
			deletes = append(deletes, row)
		case isSuperseded[i]:
			earlier = append(earlier, row)
		default:
			last = append(last, row)
		}
	}
	if err := s.apply(ctx, insertStatement(r, onConflict(r.table, nil)), earlier); err != nil {
		return err
	}
	if err := s.apply(ctx, deleteStatement(r.table), deletes); err != nil {
		return err
	}
	return s.upsert(ctx, r.of(last))
}

// superseded reports for each row whether a later one has its key. Only the server knows which keys are equal.
func (s *postgresSession) superseded(ctx context.Context, r run) ([]bool, error) {
	result := s.execute(ctx, supersededStatement(r.table), r.rows)
	isSuperseded := make([]bool, len(r.rows))
	for _, values := range result.Rows {
		place, _ := strconv.Atoi(string(values[0])) // the server's integer, from 1
		isSuperseded[place-1] = true
	}
	return isSuperseded, result.Err
}

func (s *postgresSession) apply(ctx context.Context, statement arrayStatement, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	return s.execute(ctx, statement, rows).Err
}

func (s *postgresSession) execute(ctx context.Context, statement arrayStatement, rows []*row) *pgconn.Result {
	s.arrays = statement.arguments(s.arrays, rows)
	return s.conn.ExecParams(ctx, statement.text, s.arrays, nil, binaryFormat, nil).Read()
}

var binaryFormat = []int16{1}

// writeEach follows a write of the same rows, and so stages them if that would have.
func (s *postgresSession) writeEach(ctx context.Context, r run) error {
	if s.staging.columns == nil {
		return s.pipelineEach(ctx, r, onConflict(r.table, r.updated()))
	}
	if err := s.pipelineEach(ctx, r, onConflict(r.table, nil)); err != nil {
		return err
	}
	return s.stage(ctx, r.of(slices.DeleteFunc(slices.Clone(r.rows), func(row *row) bool { return row.fault != nil })))
}

// pipelineEach sends all the rows in one round trip. So what follows a row's statement cannot depend on how
// that went: it moves the savepoint on, unless it has failed, and then there is a rollback to the savepoint.
func (s *postgresSession) pipelineEach(ctx context.Context, r run, conflict string) error {
	const upsertName, deleteName = "garnish_upsert", "garnish_delete"
	statements := map[string]arrayStatement{upsertName: insertStatement(r, conflict)}
	if slices.ContainsFunc(r.rows, isDeletion) {
		statements[deleteName] = deleteStatement(r.table)
	}
	for name, statement := range statements {
		if _, err := s.conn.Prepare(ctx, name, statement.text, nil); err != nil {
			return err
		}
	}
	if err := s.script(ctx, "SAVEPOINT garnish"); err != nil {
		return err
	}
	pipeline := s.conn.StartPipeline(ctx)
	for i, row := range r.rows {
		name := upsertName
		if row.deletes {
			name = deleteName
		}
		s.arrays = statements[name].arguments(s.arrays, r.rows[i:i+1])
		pipeline.SendQueryPrepared(name, s.arrays, binaryFormat, nil)
		pipeline.SendQueryParams("RELEASE garnish", nil, nil, nil, nil)
		pipeline.SendQueryParams("SAVEPOINT garnish", nil, nil, nil, nil)
		pipeline.SendPipelineSync()
		pipeline.SendQueryParams("ROLLBACK TO garnish", nil, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	for name := range statements {
		pipeline.SendDeallocate(name)
	}
	pipeline.SendQueryParams("RELEASE garnish", nil, nil, nil, nil)
	if err := readOutcomes(pipeline, r.rows); err != nil {
		return err
	}
	return pipeline.Close()
}

func readOutcomes(pipeline *pgconn.Pipeline, rows []*row) error {
	if err := pipeline.Sync(); err != nil {
		return err
	}
	for _, row := range rows {
		refusal := readUntilSync(pipeline)
		if refusal != nil && !isPostgresRefusal(refusal) {
			return refusal
		}
		row.fault = withDetail(refusal)
		if err := readUntilSync(pipeline); err != nil {
			return err
		}
	}
	return readUntilSync(pipeline)
}

// readUntilSync returns the error of the statements up to there. It goes no further after one that is no refusal.
func readUntilSync(pipeline *pgconn.Pipeline) (refusal error) {
	for {
		results, err := pipeline.GetResults()
		switch results := results.(type) {
		case *pgconn.PipelineSync:
			return refusal
		case *pgconn.ResultReader:
			_, err = results.Close()
		case nil:
			if err == nil {
				return errors.New("the server has sent fewer replies than it was sent statements")
			}
		}
		if err != nil && !isPostgresRefusal(err) {
			return err
		}
		if err != nil {
			refusal = err
		}
	}
}
