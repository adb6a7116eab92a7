package sql

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresSpelling has a session spell values as PostgresTypes expects.
const PostgresSpelling = `SET client_encoding = 'UTF8'; SET DateStyle = 'ISO';
	SET IntervalStyle = 'iso_8601'; SET extra_float_digits = 3; SET bytea_output = 'hex'`

// beginReadOnly keeps the settings local to the transaction, so that they work through a connection pooler.
var beginReadOnly = "BEGIN READ ONLY; " + strings.ReplaceAll(PostgresSpelling, "SET ", "SET LOCAL ")

// clientParams are in URLs for the sake of pgx's statement cache and pool, and a
// server refuses them. They change nothing here: no statement outlives its transaction.
var clientParams = []string{
	"default_query_exec_mode", "statement_cache_capacity", "description_cache_capacity",
	"pool_max_conns", "pool_min_conns", "pool_min_idle_conns", "pool_max_conn_lifetime", "pool_max_conn_lifetime_jitter",
	"pool_max_conn_idle_time", "pool_health_check_period",
}

// postgres takes results in the protocol's text form, which every type has.
type postgres struct {
	config *pgconn.Config

	mu     sync.Mutex
	idle   []*pgconn.PgConn
	closed bool
	types  PostgresTypes // read by the first query; never changed after
}

func newPostgres(address string) (database, error) {
	config, err := PostgresConfig(address)
	if err != nil {
		return nil, err
	}
	return &postgres{config: config}, nil
}

// PostgresConfig turns a URL into the driver's settings. Its errors do not quote the URL.
func PostgresConfig(address string) (*pgconn.Config, error) {
	if err := checkURL(address); err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig(address)
	if err != nil {
		// The driver's words may quote the URL, unless they are about a TLS file.
		if _, cause, ok := strings.Cut(err.Error(), "failed to configure TLS"); ok {
			return nil, errors.New("cannot set up TLS" + cause)
		}
		return nil, errMalformedURL
	}
	for _, name := range clientParams {
		delete(config.RuntimeParams, name)
	}
	config.DialFunc = dial
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "garnish"
	}
	return config, nil
}

func (p *postgres) query(ctx context.Context, text string, args []string) (cursor, error) {
	conn, err := p.begin(ctx)
	if err != nil {
		return nil, err
	}
	c := &postgresCursor{pool: p, conn: conn}
	types, err := p.catalogue(ctx, conn)
	if err != nil {
		c.close()
		return nil, err
	}
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	c.result = conn.ExecParams(ctx, text, values, nil, nil, nil)
	for _, field := range c.result.FieldDescriptions() {
		c.names, c.encoders = append(c.names, field.Name), append(c.encoders, types.Encoder(field.DataTypeOID))
	}
	if len(c.names) == 0 {
		if _, err := c.result.Close(); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

// begin returns a connection inside a read-only transaction.
func (p *postgres) begin(ctx context.Context) (*pgconn.PgConn, error) {
	if conn := p.takeIdle(); conn != nil {
		if p.exec(ctx, conn, beginReadOnly) == nil {
			return conn, nil
		}
		hangUp(conn) // it died while idle, which says nothing about the server now
	}
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	}
	if err := p.exec(ctx, conn, beginReadOnly); err != nil {
		hangUp(conn)
		return nil, err
	}
	return conn, nil
}

// exec runs statements that a healthy server answers at once.
func (p *postgres) exec(ctx context.Context, conn *pgconn.PgConn, statements string) error {
	ctx, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout)
	defer cancel()
	return conn.Exec(ctx, statements).Close()
}

func (p *postgres) catalogue(ctx context.Context, conn *pgconn.PgConn) (PostgresTypes, error) {
	p.mu.Lock()
	types := p.types
	p.mu.Unlock()
	if types != nil {
		return types, nil
	}
	types, err := ReadPostgresTypes(ctx, conn)
	if err == nil {
		p.mu.Lock()
		p.types = types
		p.mu.Unlock()
	}
	return types, err
}

func (p *postgres) takeIdle() (conn *pgconn.PgConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		conn, p.idle = p.idle[last], p.idle[:last]
	}
	return conn
}

func (p *postgres) keepIdle(conn *pgconn.PgConn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == idleConnections {
		return false
	}
	p.idle = append(p.idle, conn)
	return true
}

func (p *postgres) close() error {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, conn := range idle {
		hangUp(conn)
	}
	return nil
}

func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whether or not the server hears goodbye
}

// wrongRole says that no server is what target_session_attrs asks for, as during a failover.
var wrongRole = []error{pgconn.ErrReadOnlyConnection, pgconn.ErrReadWriteConnection, pgconn.ErrPrimaryConnection, pgconn.ErrStandbyConnection}

func (*postgres) transient(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return networkFailed(err) || pgconn.Timeout(err) || errors.Is(err, pgconn.ErrConnClosed) ||
			slices.ContainsFunc(wrongRole, func(role error) bool { return errors.Is(err, role) })
	}
	switch refusal.Code {
	case "08P01": // a protocol violation: a stray $1 if an error, a pooler with no server if fatal
		return refusal.Severity == "FATAL"
	case "55P03", "25P03", "25P04": // a lock or a transaction timed out
		return true
	}
	// Connection, rollback, resources, operator's intervention and system.
	return hasClass(refusal, "08", "40", "53", "57", "58")
}

// isBadArgument tells bad data in an argument, which the server reports with the
// argument's number or its text, from bad data in the table.
func (*postgres) isBadArgument(err error, args []string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && hasClass(refusal, "22", "23") && (blamesArgument(refusal.Where) ||
		slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(refusal.Message, `"`+arg+`"`) }))
}

// blamesArgument reads an error's context, which may be in any language. One
// argument is "portal parameter $1". With log_parameter_max_length_on_error set,
// every other error lists them all, as "portal with parameters: $1 = …".
func blamesArgument(where string) bool {
	before, _, found := strings.Cut(where, " $")
	return found && !strings.HasSuffix(before, ":") && !strings.Contains(where, "\n")
}

func hasClass(refusal *pgconn.PgError, classes ...string) bool {
	return slices.ContainsFunc(classes, func(class string) bool { return strings.HasPrefix(refusal.Code, class) })
}

type postgresCursor struct {
	pool     *postgres
	conn     *pgconn.PgConn
	result   *pgconn.ResultReader
	names    []string
	encoders []encoder
}

func (c *postgresCursor) columns() []string { return c.names }

func (c *postgresCursor) next() error {
	if c.result.NextRow() {
		return nil
	}
	if _, err := c.result.Close(); err == io.EOF { //nolint:errorlint // only a bare EOF could pass for the end
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	return io.EOF
}

func (c *postgresCursor) appendValue(dst []byte, column int) []byte {
	if value := c.result.Values()[column]; value != nil {
		return c.encoders[column](dst, value)
	}
	return append(dst, "null"...)
}

func (c *postgresCursor) close() {
	conn := c.conn
	c.conn = nil
	if conn == nil {
		return
	}
	if conn.IsBusy() || c.pool.exec(context.Background(), conn, "ROLLBACK") != nil || !c.pool.keepIdle(conn) {
		hangUp(conn)
	}
}
