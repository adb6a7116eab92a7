package replication

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/connect/sql"
)

// answerTimeout is for statements that a healthy server answers at once.
const answerTimeout = 30 * time.Second

// sessionSettings lift the limits that would cut a snapshot short. With row security
// off, a snapshot that a policy would thin out fails: the log knows no policies.
const sessionSettings = sql.PostgresSpelling + `; SET statement_timeout = 0; SET lock_timeout = 0;
	SET idle_in_transaction_session_timeout = 0; SET row_security = off`

func connect(ctx context.Context, server *pgconn.Config) (*pgconn.PgConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, server)
	if err != nil {
		return nil, err
	}
	if err := execute(ctx, conn, sessionSettings); err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

// connectToLog returns a replication connection, which the server ends once it has heard
// nothing on it for a timeout.
func connectToLog(ctx context.Context, server *pgconn.Config, timeout time.Duration) (*pgconn.PgConn, error) {
	server = server.Copy()
	server.RuntimeParams["replication"] = "database"
	server.RuntimeParams["wal_sender_timeout"] = fmt.Sprint(timeout.Milliseconds())
	conn, err := connect(ctx, server)
	switch codeOf(err) {
	case codeNoPrivilege:
		return nil, fmt.Errorf("%w; let the user follow tables with ALTER ROLE %s REPLICATION", err, sql.QuotePostgres(server.User))
	case codeNoConnections:
		return nil, fmt.Errorf("%w; each followed table takes one of the server's max_wal_senders", err)
	}
	return conn, err
}

func execute(ctx context.Context, conn *pgconn.PgConn, statements string) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return conn.Exec(ctx, statements).Close()
}

func hangUp(conn *pgconn.PgConn) {
	const goodbyeTimeout = 2 * time.Second
	if conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whether or not the server hears goodbye
}

// session is an ordinary connection, made when it is needed. It is for statements
// that may be repeated.
type session struct {
	server *pgconn.Config
	conn   *pgconn.PgConn
}

func (s *session) use(ctx context.Context, do func(context.Context, *pgconn.PgConn) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if s.conn != nil && !s.conn.IsClosed() {
		err = do(ctx, s.conn)
		diedIdle := err != nil && s.conn.IsClosed() && ctx.Err() == nil // which says nothing about the server now
		if !diedIdle {
			return err
		}
	}
	s.conn, err = connect(ctx, s.server)
	if err != nil {
		return err
	}
	return do(ctx, s.conn)
}

func (s *session) query(ctx context.Context, text string, args ...string) (result *pgconn.Result, err error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	err = s.use(ctx, func(ctx context.Context, conn *pgconn.PgConn) error {
		result = conn.ExecParams(ctx, text, values, nil, nil, nil).Read()
		return result.Err
	})
	return result, err
}

// ask returns the rows of a query whose one column is JSON.
func ask[Row any](ctx context.Context, s *session, text string, args ...string) ([]Row, error) {
	result, err := s.query(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(result.Rows))
	for i, row := range result.Rows {
		if err := json.Unmarshal(row[0], &rows[i]); err != nil {
			return nil, fmt.Errorf("cannot read the server's catalogue: %w", err)
		}
	}
	return rows, nil
}

func (s *session) types(ctx context.Context) (types sql.PostgresTypes, err error) {
	err = s.use(ctx, func(ctx context.Context, conn *pgconn.PgConn) error {
		types, err = sql.ReadPostgresTypes(ctx, conn)
		return err
	})
	return types, err
}

// endOfLog lies after every commit that can be seen. One that is not synchronous can be
// seen before it is written.
const endOfLog = `CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
	WHEN current_setting('synchronous_commit') = 'off' THEN pg_current_wal_insert_lsn()
	ELSE pg_current_wal_lsn() END`

func (s *session) endOfLog(ctx context.Context) (pglogrepl.LSN, error) {
	result, err := s.query(ctx, "SELECT "+endOfLog)
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(string(result.Rows[0][0]))
}

// flushLog commits an empty transaction. The server sends only what it has flushed, and
// without a commit it may leave the log's last page unflushed for many seconds.
func (s *session) flushLog(ctx context.Context) error {
	_, err := s.query(ctx, "SELECT txid_current() WHERE NOT pg_is_in_recovery()")
	return err
}

func (s *session) close() {
	hangUp(s.conn)
	s.conn = nil
}
