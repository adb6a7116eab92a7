package sql

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"
)

// limitMargin lets the caller's deadline come before the server's.
const limitMargin = 250 * time.Millisecond

// mysqlServer is MySQL or MariaDB.
type mysqlServer struct {
	db          *sql.DB
	utc         bool // the session shows TIMESTAMP columns in UTC
	jsonColumns atomic.Pointer[[]string]
	connector   *sessionConnector
}

func newMySQL(address string) (database, error) {
	config, err := MySQLConfig(address)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	sessions := &sessionConnector{Connector: connector, config: config}
	db := sql.OpenDB(sessions)
	db.SetMaxIdleConns(idleConnections)
	return &mysqlServer{db: db, utc: config.Params["time_zone"] == mysqlUTC, connector: sessions}, nil
}

// sessionConnector makes whole sessions read-only, because a statement such as
// DROP TABLE would end a read-only transaction and then run.
type sessionConnector struct {
	driver.Connector
	config *mysql.Config
	// limitMillis, unless 0, is how long the server lets a query run. The driver gives
	// up on one only by hanging up, which the server does not notice, so each
	// retry of a slow query would run beside the ones before it.
	limitMillis atomic.Int64
}

func (c *sessionConnector) Connect(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout) // the driver's own covers only the dial
	defer cancel()
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.prepare(ctx, conn.(driver.ExecerContext)); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *sessionConnector) prepare(ctx context.Context, conn driver.ExecerContext) error {
	_, err := conn.ExecContext(ctx, "SET SESSION TRANSACTION READ ONLY", nil)
	millis := c.limitMillis.Load()
	if err != nil || millis == 0 {
		return err
	}
	// MariaDB runs only the first comment, and MySQL only the second.
	_, err = conn.ExecContext(ctx, fmt.Sprintf("SET SESSION /*M! max_statement_time = %d / 1000 */ /*!50708 max_execution_time = %[1]d */", millis), nil)
	if _, refused := errors.AsType[*mysql.MySQLError](err); refused {
		return nil // other servers speak this protocol too, and have neither setting
	}
	return err
}

func (m *mysqlServer) query(ctx context.Context, text string, args []string) (cursor, error) {
	if deadline, ok := ctx.Deadline(); ok { // all of a source's queries have the same time
		m.connector.limitMillis.Store(max(time.Until(deadline)+limitMargin, limitMargin).Milliseconds())
	}
	jsonColumns, err := m.mariaJSONColumns(ctx, text)
	if err != nil {
		return nil, err
	}
	// Only a prepared statement's results are binary. As text, a FLOAT has six digits.
	statement, err := m.db.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	defer statement.Close()                                    // it lasts until its rows are closed
	rows, err := statement.QueryContext(ctx, asTexts(args)...) //nolint:rowserrcheck // the cursor does
	if err != nil {
		return nil, err
	}
	types, err := rows.ColumnTypes()
	if err != nil {
		rows.Close()
		return nil, err
	}
	c := &rowsCursor{rows: rows}
	for _, column := range types {
		kind := column.DatabaseTypeName()
		if strings.HasSuffix(kind, "TEXT") && slices.Contains(jsonColumns, strings.ToLower(column.Name())) {
			kind = "JSON"
		}
		encode := m.encoder(kind)
		c.addColumn(column.Name(), &cell{text: encode, bytes: encode})
	}
	return c, nil
}

// mariaJSONColumns names the JSON columns of the tables that the query mentions.
// MariaDB sends them as text; only their constraint gives them away.
func (m *mysqlServer) mariaJSONColumns(ctx context.Context, query string) ([]string, error) {
	if known := m.jsonColumns.Load(); known != nil {
		return *known, nil
	}
	names, err := m.readJSONConstraints(ctx, query)
	// MySQL refuses the question, and has no need of it.
	refusal, refused := errors.AsType[*mysql.MySQLError](err)
	lacksCatalogue := refused && slices.Contains(noSuchCatalogue, refusal.Number)
	if err != nil && !lacksCatalogue {
		return nil, err
	}
	m.jsonColumns.Store(&names)
	return names, nil
}

// noSuchCatalogue are the errors for an unknown column or table.
var noSuchCatalogue = []uint16{1054, 1109, 1146}

func (m *mysqlServer) readJSONConstraints(ctx context.Context, query string) (names []string, err error) {
	rows, err := m.db.QueryContext(ctx, "SELECT LOWER(table_name), LOWER(constraint_name) FROM information_schema.check_constraints "+
		"WHERE constraint_schema = DATABASE() AND check_clause LIKE 'json_valid(%'")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return r < utf8.RuneSelf && !isWordByte(byte(r)) })
	for rows.Next() {
		var table, column string
		if err := rows.Scan(&table, &column); err != nil {
			return nil, err
		}
		if slices.Contains(words, table) {
			names = append(names, column)
		}
	}
	return names, rows.Err()
}

func (m *mysqlServer) encoder(kind string) encoder {
	switch {
	case kind == "DECIMAL", strings.HasSuffix(kind, "INT"):
		return appendNumber
	case kind == "JSON":
		return appendJSON
	case kind == "BIT":
		return appendBits
	case kind == "DATE", kind == "DATETIME", kind == "TIMESTAMP":
		utc := m.utc && kind == "TIMESTAMP"
		return func(dst, value []byte) []byte { return appendMySQLTime(dst, value, utc) }
	case strings.HasSuffix(kind, "BLOB"), strings.HasSuffix(kind, "BINARY"), kind == "GEOMETRY", kind == "VECTOR":
		return appendBinary
	}
	return appendText
}

func appendBits(dst, value []byte) []byte {
	var bits uint64
	for _, b := range value {
		bits = bits<<8 | uint64(b)
	}
	return strconv.AppendUint(dst, bits, 10)
}

// appendMySQLTime takes the zero date for null, which is what it stands for.
func appendMySQLTime(dst, value []byte, utc bool) []byte {
	if bytes.HasPrefix(value, []byte("0000-00-00")) {
		return append(dst, "null"...)
	}
	dst = appendTimestamp(dst, value)
	if utc {
		dst = append(dst[:len(dst)-1], `Z"`...)
	}
	return dst
}

func (*mysqlServer) transient(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return networkFailed(err) || errors.Is(err, mysql.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn)
	}
	switch refusal.Number {
	case 1040, 1135, 1203, 1226, 1461, // too many connections, threads or statements
		1037, 1038, 1041, // out of memory
		1047, 1053, 1077, 1079, 1080, 3032, // not ready, shutting down, or offline
		1152, 1158, 1159, 1160, 1161, 1184, 1927, 2002, 2003, 2006, 2013, 4031, // the connection was lost
		1205, 1213, 1412, 1615, // a lock timed out, a deadlock, or a table was being altered
		1317, 1969, 3024: // the query was interrupted or timed out
		return true
	}
	return false
}

func (*mysqlServer) isBadArgument(err error, args []string) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return false
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		switch refusal.Number {
		case 1267, 1270, 1271, 3854, 3988: // the column's character set lacks one of its characters
			return utf8.RuneCountInString(arg) < len(arg)
		case 1292, 1411, 1525: // it is no date, or no UUID
			return strings.Contains(refusal.Message, "'"+arg+"'")
		}
		return false
	})
}

func (m *mysqlServer) close() error { return m.db.Close() }
