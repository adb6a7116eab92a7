package sql

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const namePattern = `("(?:[^"\x00]|"")+"|[^".\x00][^.\x00]*)`

var tableName = regexp.MustCompile(`^(?:` + namePattern + `\.)?` + namePattern + `$`)

// SplitTable returns the parts of TABLE or SCHEMA.TABLE. Each is spelt as the database
// has it, and needs double quotes only if it has a dot or starts with a quote.
func SplitTable(name string) ([]string, error) {
	match := tableName.FindStringSubmatch(name)
	if match == nil {
		return nil, errors.New(`sql.table must be TABLE or SCHEMA.TABLE; put a name that has a dot in double quotes`)
	}
	var parts []string
	for _, part := range match[1:] {
		if strings.HasPrefix(part, `"`) {
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
		if part != "" {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// QuotePostgres returns the parts of a name as PostgreSQL reads them back.
func QuotePostgres(parts ...string) string { return postgresDialect.quote(parts...) }

// quote uses backquotes for SQLite too, which takes a column in double quotes for text if there is no such column.
func (d dialect) quote(parts ...string) string {
	mark := "`"
	if d == postgresDialect {
		mark = `"`
	}
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = mark + strings.ReplaceAll(part, mark, mark+mark) + mark
	}
	return strings.Join(quoted, ".")
}

// placeholder returns the one with a number, from 1.
func (d dialect) placeholder(number int) string {
	if d == postgresDialect {
		return "$" + strconv.Itoa(number)
	}
	return "?"
}

// selectFrom reads all of a table or, given its columns, the rows that have a key.
func selectFrom(table string, d dialect, keyColumns []string) (statement, error) {
	name, err := SplitTable(table)
	if err != nil {
		return statement{}, err
	}
	s := statement{text: "SELECT * FROM " + d.quote(name...)}
	conjunction := "WHERE"
	for part, column := range keyColumns {
		s.text += fmt.Sprintf(" %s %s = %s", conjunction, d.quote(column), d.placeholder(part+1))
		s.parts = append(s.parts, part)
		conjunction = "AND"
	}
	return s, nil
}
