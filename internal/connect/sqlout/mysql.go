package sqlout

import (
	"context"
	stdsql "database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"

	"example.com/garnish/internal/connect/sql"
)

var mysqlDialect = &dialect{
	quoteMark:    "`",
	hasSchemas:   true,
	foldsNames:   true,
	isName:       isMySQLName,
	longText:     "longtext",
	tableOptions: " ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin",
	keepEntry:    " ON DUPLICATE KEY UPDATE page = page",
	forUpdate:    " FOR UPDATE",
	isRefusal:    isMySQLRefusal,
	isDeadlock:   func(err error) bool { return hasNumber(err, 1213) },
	isReadOnly:   func(err error) bool { return hasNumber(err, 1290, 1792, 1836) },
}

func isMySQLName(name string) bool {
	const maxCharacters = 64
	isForbidden := func(r rune) bool { return r == 0 || r > 0xffff }
	return name != "" && utf8.RuneCountInString(name) <= maxCharacters &&
		!strings.ContainsFunc(name, isForbidden) && strings.TrimSpace(name) == name
}

func hasNumber(err error, numbers ...uint16) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, refusal.Number)
}

func isMySQLRefusal(err error) bool {
	refusal, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return errors.Is(err, errRowTooLarge)
	}
	// A warning that strict mode makes an error, bad data, a constraint, a view's check, or a trigger's signal.
	return slices.Contains([]string{"01", "22", "23", "44", "45"}, string(refusal.SQLState[:2])) || hasNumber(err,
		manyRowsInSubquery, 1644, // our guard, and a signal with a state of its own
		1364, 1366, 1369, 3819, // no default, a wrong value, and checks
		1118, 1526, 1591, 3157, // too large, no partition for it, and JSON too deep
		1267, 1270, 3854, 3988) // a character that the column's set lacks
}

// mysqlSettings make the server refuse what it would otherwise cut, zero or replace.
var mysqlSettings = []string{
	"SET NAMES utf8mb4",
	"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", // which locks no gaps between other tasks' rows
	fmt.Sprintf(`SET SESSION autocommit = 1, time_zone = '+00:00', innodb_lock_wait_timeout = %d, lock_wait_timeout = %[1]d, wait_timeout = %d,
		sql_mode = 'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ERROR_FOR_DIVISION_BY_ZERO'`,
		int(lockTimeout.Seconds()), int(stallTimeout.Seconds())),
}

func openMySQL(address string) (database, error) {
	config, err := sql.MySQLConfig(address)
	if err != nil {
		return database{}, err
	}
	config.MaxAllowedPacket = 0 // the server's own
	connector, err := mysql.NewConnector(config)
	connect := func(ctx context.Context) (session, error) {
		standard, err := openStandard(ctx, stdsql.OpenDB(connector), mysqlDialect)
		if err != nil {
			return nil, err
		}
		s := &mysqlSession{standardSession: standard}
		if err := s.setUp(ctx); err != nil {
			s.close()
			return nil, err
		}
		return s, nil
	}
	return database{dialect: mysqlDialect, maxSessions: serverSessions, connect: connect}, err
}

// mysqlSession is with MySQL or MariaDB.
type mysqlSession struct {
	*standardSession
	isMariaDB bool
	maxPacket int
}

func (s *mysqlSession) setUp(ctx context.Context) error {
	for _, statement := range mysqlSettings {
		if err := exec(ctx, s, statement); err != nil {
			return err
		}
	}
	server, err := s.query(ctx, "SELECT VERSION(), @@max_allowed_packet")
	if err != nil {
		return err
	}
	s.isMariaDB = strings.Contains(server[0][0], "MariaDB")
	s.maxPacket, err = strconv.Atoi(server[0][1])
	return err
}

func (s *mysqlSession) begin(ctx context.Context, _ string) error { return exec(ctx, s, "BEGIN") }

// rehearse only prepares the statement, since the creation of a table cannot be rolled back.
func (s *mysqlSession) rehearse(ctx context.Context, statement string) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	prepared, err := s.conn.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	return prepared.Close()
}

// The widest DECIMAL has so many digits, and so many of them after the point.
const decimalDigits, decimalPlaces = 65, 30

func (s *mysqlSession) columnTypes(fields []*field) (types []string) {
	for _, f := range fields {
		name := mysqlTypeFor(f)
		if name == "LONGTEXT" && f.isKey {
			name = s.keyText(fields)
		}
		types = append(types, name)
	}
	return types
}

func mysqlTypeFor(f *field) string {
	switch {
	case f.kind == kindNumber && f.isKey && f.places == 0 && f.wholeDigits <= decimalDigits:
		return fmt.Sprintf("DECIMAL(%d,0)", decimalDigits)
	case f.kind == kindNumber && f.places <= decimalPlaces && f.wholeDigits <= decimalDigits-decimalPlaces:
		return fmt.Sprintf("DECIMAL(%d,%d)", decimalDigits, decimalPlaces)
	case f.kind == kindBoolean:
		return "BOOLEAN"
	case f.kind == kindTime:
		return "DATETIME(6)"
	case f.kind == kindNested:
		return "JSON"
	}
	return "LONGTEXT"
}

// keyText is as long as an index allows, and tells keys apart by case, by accents and by spaces at their end.
func (s *mysqlSession) keyText(fields []*field) string {
	const indexBytes, otherKeyBytes, characterBytes = 3072, 32, 4
	room, texts := indexBytes, 0
	for _, f := range fields {
		switch {
		case !f.isKey:
		case mysqlTypeFor(f) == "LONGTEXT":
			texts++
		default:
			room -= otherKeyBytes
		}
	}
	collation := "utf8mb4_0900_bin"
	if s.isMariaDB {
		collation = "utf8mb4_nopad_bin"
	}
	return fmt.Sprintf("VARCHAR(%d) COLLATE %s", room/texts/characterBytes, collation)
}
