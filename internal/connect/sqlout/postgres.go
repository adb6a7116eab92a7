package sqlout

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/internal/connect/sql"
)

var postgresDialect = &dialect{
	quoteMark:  `"`,
	numbered:   true,
	hasSchemas: true,
	isName:     isPostgresName,
	longText:   "text",
	keepEntry:  " ON CONFLICT DO NOTHING",
	forUpdate:  " FOR UPDATE",
	isRefusal:  isPostgresRefusal,
	isDeadlock: func(err error) bool { return hasCode(err, "40P01") },
	isReadOnly: func(err error) bool { return hasCode(err, "25006") },
}

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

func isPostgresName(name string) bool {
	const maxBytes = 63
	return name != "" && len(name) <= maxBytes && !strings.Contains(name, "\x00") && !slices.Contains(systemColumns, name)
}

// hasCode reports whether the server's code for an error starts with one of the prefixes.
func hasCode(err error, prefixes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(refusal.Code, prefix) })
}

func isPostgresRefusal(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || sql.IsTransient(err) {
		return false
	}
	// A trigger may raise any code, and row security has that of a missing privilege.
	if refusal.Routine == "exec_stmt_raise" || refusal.Routine == "ExecWithCheckOptions" {
		return true
	}
	// A row met twice, bad data, a constraint, a view's check, a value too large or deep, and PL/pgSQL's own.
	return hasCode(err, "21", "22", "23", "44", "54", "P0")
}

// withDetail adds what the server says beside its message, such as the key that is taken.
func withDetail(err error) error {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Detail == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, refusal.Detail)
}

func openPostgres(address string) (database, error) {
	config, err := sql.PostgresConfig(address)
	if err != nil {
		return database{}, err
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	seen := new(collisions)
	connect := func(ctx context.Context) (session, error) {
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return nil, err
		}
		return &postgresSession{conn: conn, seen: seen}, nil
	}
	return database{dialect: postgresDialect, maxSessions: serverSessions, connect: connect}, nil
}

// postgresSession leaves nothing behind a transaction, so that it works through a connection pooler.
type postgresSession struct {
	conn    *pgconn.PgConn
	seen    *collisions
	staging staging
	// text and arrays are the memory of the last COPY and of the last statement's arguments.
	text   []byte
	arrays [][]byte
}

func (s *postgresSession) close() {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket is closed whether or not the server hears goodbye
}

func (s *postgresSession) query(ctx context.Context, statement string, args ...string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	result := s.conn.ExecParams(ctx, statement, params, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, values := range result.Rows {
		for _, value := range values {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows, result.Err
}

// script runs statements that have no arguments, in one round trip.
func (s *postgresSession) script(ctx context.Context, statements string) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	return s.conn.Exec(ctx, statements).Close()
}

func (s *postgresSession) rehearse(ctx context.Context, statement string) error {
	if err := s.script(ctx, postgresBegin); err != nil {
		return err
	}
	return errors.Join(exec(ctx, s, statement), s.script(ctx, "ROLLBACK"))
}

// postgresBegin has deferred constraints checked with each statement, while it is still known whose fault they are.
var postgresBegin = fmt.Sprintf(`BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL jit = off;
	SET LOCAL lock_timeout = %d; SET LOCAL idle_in_transaction_session_timeout = %d`, lockTimeout.Milliseconds(), stallTimeout.Milliseconds())

// endStalledSession is for a process that was frozen in the middle of COPY, which no timeout of the server's ends.
var endStalledSession = fmt.Sprintf(`SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE locktype = 'advisory' AND granted AND classid = $1 AND objid = $2 AND objsubid = 2
	AND usename = session_user AND datname = current_database()
	AND wait_event = 'ClientRead' AND state_change < now() - interval '%d ms'`, stallTimeout.Milliseconds())

// begin takes an advisory lock, by which a sender's next delivery can find this one.
func (s *postgresSession) begin(ctx context.Context, sender string) error {
	s.staging = staging{}
	if err := s.script(ctx, postgresBegin); err != nil {
		return err
	}
	lock := []string{lockNumber(ledgerName + sender), lockNumber(sender + ledgerName + sender)}
	taken, err := s.query(ctx, "SELECT pg_try_advisory_xact_lock($1, $2)", lock...)
	if err != nil || taken[0][0] == "t" {
		return err
	}
	if err := exec(ctx, s, endStalledSession, lock...); err != nil {
		return err
	}
	return exec(ctx, s, "SELECT pg_advisory_xact_lock($1, $2)", lock...)
}

// lockNumber is positive, so that it is the same as an integer and as an OID.
func lockNumber(text string) string { return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(text)) >> 1)) }

func (*postgresSession) columnTypes(fields []*field) (types []string) {
	for _, f := range fields {
		types = append(types, postgresTypes[f.kind])
	}
	return types
}

var postgresTypes = map[kind]string{
	kindUnknown: "text", kindText: "text", kindMixed: "text",
	kindNumber: "numeric", kindBoolean: "boolean", kindTime: "timestamptz", kindNested: "jsonb",
}
