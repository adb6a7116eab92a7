package sqlout

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"example.com/garnish/internal/connect/sql"
)

// tableName is a name as the database has it, without quotes.
type tableName struct{ schema, table string }

func (n tableName) String() string {
	if n.schema == "" {
		return n.table
	}
	return n.schema + "." + n.table
}

func parseTableName(text string, d *dialect) (name tableName, err error) {
	parts, err := sql.SplitTable(text)
	if err != nil {
		return name, err
	}
	name.table = parts[len(parts)-1]
	if len(parts) > 1 {
		name.schema = parts[0]
	}
	switch {
	case !d.hasSchemas && name.schema != "" && name.schema != "main":
		return name, errors.New("sql.table names a schema, and a SQLite file has none; put a name that has a dot in double quotes")
	case !d.isName(name.table), name.schema != "" && !d.isName(name.schema):
		return name, fmt.Errorf("sql.table: %q is too long for this database, or is not allowed there as a name", text)
	case strings.EqualFold(name.table, ledgerName):
		return name, fmt.Errorf("sql.table: %s is where Garnish notes what it has written; choose another table", ledgerName)
	}
	return name, nil
}

var notInAlias = regexp.MustCompile(`\W`)

// aliasOf returns the column of a field whose own name the database does not allow.
// Tables have these names, so it must never change.
func aliasOf(field string) string {
	const maxPrefix = 50
	prefix := notInAlias.ReplaceAllString(field, "_")
	return fmt.Sprintf("%.*s_%08x", maxPrefix, prefix, crc32.ChecksumIEEE([]byte(field)))
}
