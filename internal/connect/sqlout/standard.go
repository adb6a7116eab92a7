package sqlout

import (
	"context"
	"database/sql"
	"fmt"
)

// maxPrepared bounds the statements that a session keeps.
const maxPrepared = 16

// standardSession is what sessions have in common whose driver is one of database/sql.
type standardSession struct {
	dialect  *dialect
	db       *sql.DB // of this one connection
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

// openStandard takes over db.
func openStandard(ctx context.Context, db *sql.DB, d *dialect) (*standardSession, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	conn, err := db.Conn(ctx)
	if err != nil {
		db.Close()
		return nil, err
	}
	return &standardSession{dialect: d, db: db, conn: conn, prepared: map[string]*sql.Stmt{}}, nil
}

func (s *standardSession) close() {
	s.closePrepared()
	s.conn.Close()
	s.db.Close()
}

func (s *standardSession) closePrepared() {
	for _, statement := range s.prepared {
		statement.Close()
	}
	clear(s.prepared)
}

func (s *standardSession) query(ctx context.Context, statement string, args ...string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	var bound []any
	for _, arg := range args {
		bound = append(bound, arg)
	}
	rows, err := s.conn.QueryContext(ctx, statement, bound...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all [][]string
	for rows.Next() {
		texts, err := scanTexts(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, texts)
	}
	return all, rows.Err()
}

func scanTexts(rows *sql.Rows) ([]string, error) {
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	targets := make([]any, len(names))
	for i := range targets {
		targets[i] = new(sql.NullString)
	}
	err = rows.Scan(targets...)
	texts := make([]string, len(names))
	for i, target := range targets {
		texts[i] = target.(*sql.NullString).String
	}
	return texts, err
}

// execute keeps the statement prepared.
func (s *standardSession) execute(ctx context.Context, text string, args ...any) (err error) {
	statement := s.prepared[text]
	if statement == nil {
		if len(s.prepared) == maxPrepared {
			s.closePrepared()
		}
		statement, err = s.conn.PrepareContext(ctx, text)
		if err != nil {
			return err
		}
		s.prepared[text] = statement
	}
	_, err = statement.ExecContext(ctx, args...)
	return err
}

// atomically undoes all of a write if part of it is refused.
func (s *standardSession) atomically(ctx context.Context, r run, write func(context.Context, run) error) error {
	if _, err := s.conn.ExecContext(ctx, "SAVEPOINT garnish"); err != nil {
		return err
	}
	refusal := write(ctx, r)
	if refusal != nil && !s.dialect.isRefusal(refusal) {
		return refusal
	}
	if refusal != nil {
		if _, err := s.conn.ExecContext(ctx, "ROLLBACK TO SAVEPOINT garnish"); err != nil {
			return fmt.Errorf("a row was refused (%s), and that could not be undone alone; no constraint or trigger may roll back the whole transaction: %w", refusal.Error(), err)
		}
	}
	if _, err := s.conn.ExecContext(ctx, "RELEASE SAVEPOINT garnish"); err != nil {
		return err
	}
	return refusal
}

func (*standardSession) finish(context.Context, *table) error { return nil }

// oneByOne gives write each row alone, and sets the fault of those that are refused.
func (s *standardSession) oneByOne(ctx context.Context, r run, write func(context.Context, run) error) error {
	for i, row := range r.rows {
		err := write(ctx, r.of(r.rows[i:i+1]))
		if err != nil && !s.dialect.isRefusal(err) {
			return err
		}
		row.fault = err
	}
	return nil
}
