package replication

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/sql"
)

const (
	// batchBytes is about how much one Read returns.
	batchBytes = 128 << 10
	// statusPeriod is how often the server hears from a stream that is being read.
	statusPeriod = 5 * time.Second
	// A stream that is not read says nothing, and the server ends it after one of these
	// timeouts. So a paused pipeline never holds up the server's shutdown for long. That
	// costs a durable slot nothing, and a temporary one its position.
	durableTimeout   = time.Minute
	temporaryTimeout = 5 * time.Minute

	// receiveWait is how long one attempt to receive waits, and so how soon a stop is noticed.
	receiveWait = 50 * time.Millisecond
	// maxBatchWait bounds how long changes, or news of progress, wait for their batch to end.
	maxBatchWait = 200 * time.Millisecond
	// firstFlushDelay is how long a stream stands still before the server is made to flush its log.
	firstFlushDelay = 100 * time.Millisecond
)

// stream is a slot's changes on their way from the server. It works only while it is read.
type stream struct {
	decoder
	conn      *pgconn.PgConn
	temporary bool
	// acknowledged is how far the slot may move.
	acknowledged pglogrepl.LSN

	heard, told time.Time // when the server last said something, and was last told the status

	reached    pglogrepl.LSN // the server's last word on how far it has decoded
	moved      time.Time     // when that or the changes last went on
	flushDelay time.Duration
}

func timeoutOf(temporary bool) time.Duration {
	if temporary {
		return temporaryTimeout
	}
	return durableTimeout
}

// start has the server send what follows the decoder's point.
func (s *stream) start(ctx context.Context, slot, publication string) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	names := strings.ReplaceAll(sql.QuotePostgres(publication), "'", "''")
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names '" + names + "'"}}
	return judgeRefusal(pglogrepl.StartReplication(ctx, s.conn, sql.QuotePostgres(slot), s.at.lsn, options))
}

// judgeRefusal knows the errors of a slot or a publication that is gone.
func judgeRefusal(err error) error {
	if code := codeOf(err); code == codeNoSuchObject || code == codeWrongState {
		return lost("%v", err)
	}
	return err
}

// advance returns the next changes, on the way to an LSN, and the point after them.
func (s *stream) advance(ctx context.Context, db *session, to pglogrepl.LSN) ([]change, point, error) {
	s.changes = nil
	began := time.Now()
	if began.Sub(s.told) > statusPeriod {
		s.heard = began // it has not been listened to
	}
	if s.at.lsn < to || began.Sub(s.told) > statusPeriod {
		if err := s.tell(s.at.lsn < to); err != nil {
			return nil, point{}, err
		}
	}
	for size := 0; s.at.lsn < to && size < batchBytes && time.Since(began) < maxBatchWait && ctx.Err() == nil; {
		received, err := s.receive(ctx, db)
		if err != nil {
			return nil, point{}, err
		}
		size += received
	}
	return s.changes, s.at, s.noteProgress(ctx, db, to)
}

// noteProgress acts on a stream that stands still, short of where it is to go.
func (s *stream) noteProgress(ctx context.Context, db *session, to pglogrepl.LSN) error {
	if s.at.lsn >= to || len(s.changes) > 0 {
		s.flushDelay = 0
		return nil
	}
	if time.Since(s.heard) > timeoutOf(s.temporary) {
		return &connector.OutageError{Err: fmt.Errorf("the server has sent nothing for %v", timeoutOf(s.temporary))}
	}
	if time.Since(s.moved) < s.flushDelay {
		return nil
	}
	s.moved = time.Now()
	s.flushDelay = min(max(2*s.flushDelay, firstFlushDelay), statusPeriod)
	return db.flushLog(ctx)
}

// receive takes one message, if there is any, and returns the size of its change.
func (s *stream) receive(ctx context.Context, db *session) (int, error) {
	if err := s.conn.Conn().SetReadDeadline(time.Now().Add(receiveWait)); err != nil {
		return 0, err
	}
	message, err := s.conn.ReceiveMessage(context.Background()) // a context would cost more than the message
	if err != nil && isDeadline(err) && !s.conn.IsClosed() {
		return 0, s.tell(true)
	} else if err != nil {
		return 0, err
	}
	s.heard = time.Now()
	switch m := message.(type) {
	case *pgproto3.ErrorResponse:
		return 0, judgeRefusal(pgconn.ErrorResponseToPgError(m))
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return 0, fmt.Errorf("the server has ended the stream: %w", io.ErrUnexpectedEOF)
	case *pgproto3.CopyData:
		return len(m.Data), s.take(ctx, db, m.Data)
	}
	return 0, nil
}

func isDeadline(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) || pgconn.Timeout(err) }

func (s *stream) take(ctx context.Context, db *session, data []byte) error {
	switch data[0] {
	case pglogrepl.XLogDataByteID:
		log, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return err
		}
		return s.decode(ctx, db, log.WALData)
	case pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil {
			return err
		}
		s.pass(keepalive.ServerWALEnd)
		if keepalive.ServerWALEnd != s.reached {
			s.reached, s.moved = keepalive.ServerWALEnd, time.Now()
		}
		if keepalive.ReplyRequested {
			return s.tell(false)
		}
	}
	return nil
}

// tell sends the status, and may ask the server how far it has come.
func (s *stream) tell(ask bool) error {
	if s.temporary {
		s.acknowledged = s.at.lsn // nothing can be asked of it again
	}
	s.told = time.Now()
	if err := s.conn.Conn().SetWriteDeadline(s.told.Add(answerTimeout)); err != nil {
		return err
	}
	status := pglogrepl.StandbyStatusUpdate{WALWritePosition: s.acknowledged, ReplyRequested: ask}
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), s.conn, status)
}

// acknowledge lets the server remove the log before an LSN.
func (s *stream) acknowledge(lsn pglogrepl.LSN) error {
	s.acknowledged = max(s.acknowledged, lsn)
	return s.tell(false)
}

func (s *stream) close() { hangUp(s.conn) }
