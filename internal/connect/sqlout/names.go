package sqlout

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
)

// tableName is a name as the database has it, without quotes.
type tableName struct{ schema, table string }

func (n tableName) String() string {
	if n.schema == "" {
		return n.table
	}
	return n.schema + "." + n.table
}

var qualifiedName = regexp.MustCompile(`(?s)^(?:("(?:[^"]|"")+"|[^.]+)\.)??("(?:[^"]|"")+"|[^.]+)$`)

// parseTableName reads TABLE or SCHEMA.TABLE. Either part may be in double quotes, and then hold dots.
func parseTableName(text string, d *dialect) (tableName, error) {
	parts := qualifiedName.FindStringSubmatch(text)
	if parts == nil {
		return tableName{}, fmt.Errorf("%q is neither TABLE nor SCHEMA.TABLE; put double quotes around a name that has a dot", text)
	}
	name := tableName{unquote(parts[1]), unquote(parts[2])}
	switch {
	case !d.hasSchemas && name.schema != "" && name.schema != "main":
		return name, errors.New("a SQLite file has no schemas; put double quotes around a name that has a dot")
	case !d.isName(name.table), name.schema != "" && !d.isName(name.schema):
		return name, fmt.Errorf("%q is too long for this database, or is not allowed there as a name", text)
	case strings.EqualFold(name.table, ledgerName):
		return name, fmt.Errorf("%s is the table in which Garnish notes what it has written; choose another", ledgerName)
	}
	return name, nil
}

func unquote(name string) string {
	if len(name) < 3 || name[0] != '"' || name[len(name)-1] != '"' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
}

var notInAlias = regexp.MustCompile(`\W`)

// aliasOf returns the column of a field whose own name the database does not allow.
// Tables have these names, so it must never change.
func aliasOf(field string) string {
	const maxPrefix = 50
	prefix := notInAlias.ReplaceAllString(field, "_")
	return fmt.Sprintf("%.*s_%08x", maxPrefix, prefix, crc32.ChecksumIEEE([]byte(field)))
}
