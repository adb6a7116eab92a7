package replication

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/klauspost/compress/s2"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/connect/sql"
)

// snapshot is a table's rows at one point of the log.
type snapshot interface {
	// appendNext appends the next row's envelope. It returns io.EOF only after the last.
	appendNext(dst []byte) ([]byte, error)
	// abort ends a call of appendNext that waits. It may be called from any goroutine.
	abort()
	close()
}

// querySnapshot is one that is on its way from the server.
type querySnapshot struct {
	results *pgconn.MultiResultReader
	result  *pgconn.ResultReader
	cancel  context.CancelFunc
	layout  layout
	origin  []byte
	row     row
}

// startQuery runs a query in the connection's transaction, and then commits that.
func startQuery(ctx context.Context, conn *pgconn.PgConn, query string, key []string, types sql.PostgresTypes, origin []byte) (*querySnapshot, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	q := &querySnapshot{results: conn.Exec(life, query+"; COMMIT"), cancel: cancel, origin: origin}
	if !q.results.NextResult() {
		defer cancel()
		return nil, q.finish(io.ErrUnexpectedEOF)
	}
	q.result = q.results.ResultReader()
	for _, column := range q.result.FieldDescriptions() {
		q.layout.add(column.Name, column.DataTypeOID, types)
	}
	q.layout.setKey(key)
	q.row = make(row, len(q.layout.fields))
	return q, nil
}

func (q *querySnapshot) appendNext(dst []byte) ([]byte, error) {
	if !q.result.NextRow() {
		return dst, q.finish(io.EOF)
	}
	for i, text := range q.result.Values() {
		q.row[i] = cellOf(text)
	}
	return q.layout.appendChange(dst, opSnapshot, nil, q.row, q.origin), nil
}

// finish returns the query's failure, or else outcome.
func (q *querySnapshot) finish(outcome error) error {
	if err := q.results.Close(); err != nil {
		return fmt.Errorf("reading the table's rows: %w", err)
	}
	return outcome
}

func (q *querySnapshot) abort() { q.cancel() }

func (q *querySnapshot) close() {
	q.cancel()
	_ = q.results.Close() // its end has been reported, or is of no interest
}

// keptSnapshot is one in a file, with an envelope on each line. The server forgets a
// snapshot with its connection, so only a copy lets events go on from the middle of one.
// The copy also spares the database a transaction that lasts as long as the pipeline takes.
type keptSnapshot struct {
	file  *os.File
	lines *bufio.Reader
}

func (s *Source) keptDir(slot string) string { return filepath.Join(s.config.Dir, slot) }

func (s *Source) keptPath(of position) string {
	return filepath.Join(s.keptDir(of.slot), fmt.Sprintf("%x.v%s.s2", uint64(of.lsn), positionVersion))
}

// keep writes all of a snapshot, durably, in place of any earlier one of its slot.
func (s *Source) keep(rows snapshot, of position) error {
	if err := os.RemoveAll(s.keptDir(of.slot)); err != nil {
		return err
	}
	var failure error // which the file is not to be blamed for
	err := file.WritePrivate(s.keptPath(of), true, func(w io.Writer) error {
		packed := s2.NewWriter(w, s2.WriterConcurrency(1))
		var line []byte
		for {
			line, failure = rows.appendNext(line[:0])
			if failure == io.EOF { //nolint:errorlint // One that is wrapped is a connection that broke.
				failure = nil
				return packed.Close()
			} else if failure != nil {
				return failure
			}
			line = append(line, '\n')
			if _, err := packed.Write(line); err != nil {
				return err
			}
		}
	})
	if failure != nil {
		return failure
	}
	return err
}

// openKept returns the rows after a position.
func (s *Source) openKept(from position) (*keptSnapshot, error) {
	content, err := os.Open(s.keptPath(from))
	if os.IsNotExist(err) {
		return nil, lost("it is in the middle of a snapshot, of which this state folder has no copy")
	} else if err != nil {
		return nil, err
	}
	k := &keptSnapshot{file: content, lines: bufio.NewReader(s2.NewReader(content))}
	var line []byte
	for range from.count {
		line, err = k.appendNext(line[:0])
		if err != nil {
			k.close()
			return nil, lost("%s lacks rows that have been read from it", content.Name())
		}
	}
	return k, nil
}

func (k *keptSnapshot) appendNext(dst []byte) ([]byte, error) {
	line, err := k.lines.ReadBytes('\n')
	switch {
	case err == nil:
		return append(dst, line[:len(line)-1]...), nil
	case err == io.EOF && len(line) == 0:
		return dst, io.EOF
	}
	return dst, lost("%s is damaged: %v", k.file.Name(), err)
}

func (*keptSnapshot) abort() {}

func (k *keptSnapshot) close() { _ = k.file.Close() } // it was only read
