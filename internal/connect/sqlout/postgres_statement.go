package sqlout

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// arrayStatement takes any number of rows, as an array of text for each column. Unlike
// a temporary table, that needs no privilege, and leaves nothing in the catalogue to vacuum.
type arrayStatement struct {
	text  string
	table *table
	// values and then presences have an argument each. A presence is null where a row has no value for its column.
	values, presences []*column
	// marksDeletes adds a last argument, which is null where a row is no delete.
	marksDeletes bool
}

// count is the number of arguments.
func (s arrayStatement) count() int {
	if s.marksDeletes {
		return len(s.values) + len(s.presences) + 1
	}
	return len(s.values) + len(s.presences)
}

// given is the rows as a table, whose column aN is argument N. In FROM, unnest would first store all its rows.
func (s arrayStatement) given(more ...string) string {
	var columns []string
	for number := 1; number <= s.count(); number++ {
		columns = append(columns, fmt.Sprintf("unnest($%d::text[]) AS a%[1]d", number))
	}
	return "(SELECT " + strings.Join(append(columns, more...), ", ") + ") AS given"
}

// typed is a column's value. The cast names no length, since a cast cuts what an assignment would refuse.
func (s arrayStatement) typed(c *column) string {
	return fmt.Sprintf("given.a%d::%s", slices.Index(s.values, c)+1, c.cast)
}

// typedKey is equal where the table's key is.
func (s arrayStatement) typedKey() string {
	return joinEach(s.table.key, ", ", func(c *column) string {
		if c.collation == "" {
			return s.typed(c)
		}
		return s.typed(c) + " COLLATE " + c.collation
	})
}

// insert takes rows from a source that is named given, and has the arguments as its columns.
func (s arrayStatement) insert(source, conflict string) string {
	selected := joinEach(s.values, ", ", func(c *column) string {
		if c.fallback == "" {
			return s.typed(c)
		}
		presence := len(s.values) + slices.Index(s.presences, c) + 1
		return fmt.Sprintf("CASE WHEN given.a%d IS NULL THEN (%s)::%s ELSE %s END", presence, c.fallback, c.cast, s.typed(c))
	})
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s%s",
		s.table.quoted, joinEach(s.values, ", ", quotedName), selected, source, conflict)
}

// delete takes keys from such a source.
func (s arrayStatement) delete(source string) string {
	conditions := joinEach(s.table.key, " AND ", func(c *column) string { return "target." + c.quoted + " = " + s.typed(c) })
	return fmt.Sprintf("DELETE FROM %s AS target USING %s WHERE %s", s.table.quoted, source, conditions)
}

func rowArrays(r run) arrayStatement {
	hasNoDefault := func(c *column) bool { return c.fallback == "" }
	return arrayStatement{table: r.table, values: r.columns, presences: slices.DeleteFunc(slices.Clone(r.columns), hasNoDefault)}
}

func insertStatement(r run, conflict string) arrayStatement {
	s := rowArrays(r)
	s.text = s.insert(s.given(), conflict)
	return s
}

// onConflict makes an upsert of an insert, if the table has a key. SQLite spells it the same.
func onConflict(t *table, updated []*column) string {
	if t.key == nil {
		return ""
	}
	clause := " ON CONFLICT (" + joinEach(t.key, ", ", quotedName) + ") DO "
	if len(updated) == 0 {
		return clause + "NOTHING"
	}
	return clause + "UPDATE SET " + joinEach(updated, ", ", func(c *column) string { return c.quoted + " = excluded." + c.quoted })
}

func deleteStatement(t *table) arrayStatement {
	s := arrayStatement{table: t, values: t.key}
	s.text = s.delete(s.given())
	return s
}

// supersededStatement selects the place of each row whose key a later one has.
func supersededStatement(t *table) arrayStatement {
	s := arrayStatement{table: t, values: t.key}
	s.text = fmt.Sprintf("SELECT place FROM (SELECT place, max(place) OVER (PARTITION BY %s) AS last FROM %s) AS placed WHERE place < last",
		s.typedKey(), s.given("generate_subscripts($1::text[], 1) AS place"))
	return s
}

// arguments returns the arrays in the protocol's binary form, and in the memory of earlier ones.
func (s arrayStatement) arguments(arrays [][]byte, rows []*row) [][]byte {
	count := s.count()
	arrays = slices.Grow(arrays[:0], count)[:count]
	for i := range arrays {
		arrays[i] = arrays[i][:0]
		const dimensions, hasNulls, firstIndex = 1, 1, 1
		for _, word := range []uint32{dimensions, hasNulls, pgtype.TextOID, uint32(len(rows)), firstIndex} {
			arrays[i] = binary.BigEndian.AppendUint32(arrays[i], word)
		}
	}
	values := make([]value, len(s.table.columns))
	presences := arrays[len(s.values):]
	for _, row := range rows {
		row.spread(values)
		for i, c := range s.values {
			arrays[i] = appendArrayElement(arrays[i], values[c.number].text, values[c.number].isNull())
		}
		for i, c := range s.presences {
			presences[i] = appendArrayElement(presences[i], nil, values[c.number].form == formAbsent)
		}
		if s.marksDeletes {
			arrays[count-1] = appendArrayElement(arrays[count-1], nil, !row.deletes)
		}
	}
	return arrays
}

func appendArrayElement(dst, text []byte, isNull bool) []byte {
	const nullLength = 0xffffffff
	if isNull {
		return binary.BigEndian.AppendUint32(dst, nullLength)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(text))), text...)
}
