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
}

// given is the rows as a table, whose column aN is argument N. In FROM, unnest would first store all its rows.
func (s arrayStatement) given(more ...string) string {
	var columns []string
	for number := 1; number <= len(s.values)+len(s.presences); number++ {
		columns = append(columns, fmt.Sprintf("unnest($%d::text[]) AS a%[1]d", number))
	}
	return "(SELECT " + strings.Join(append(columns, more...), ", ") + ") AS given"
}

// typed is the value with an index. The cast names no length, since a cast cuts what an assignment would refuse.
func (s arrayStatement) typed(index int) string {
	return fmt.Sprintf("given.a%d::%s", index+1, s.values[index].cast)
}

func insertStatement(r run, conflict string) arrayStatement {
	s := arrayStatement{table: r.table, values: r.columns}
	var selected []string
	for i, c := range r.columns {
		value := s.typed(i)
		if c.fallback != "" {
			s.presences = append(s.presences, c)
			value = fmt.Sprintf("CASE WHEN given.a%d IS NULL THEN (%s)::%s ELSE %s END", len(s.values)+len(s.presences), c.fallback, c.cast, value)
		}
		selected = append(selected, value)
	}
	s.text = fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s%s",
		r.table.quoted, joinEach(r.columns, ", ", quotedName), strings.Join(selected, ", "), s.given(), conflict)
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
	var conditions []string
	for i, c := range t.key {
		conditions = append(conditions, fmt.Sprintf("target.%s = %s", c.quoted, s.typed(i)))
	}
	s.text = fmt.Sprintf("DELETE FROM %s AS target USING %s WHERE %s", t.quoted, s.given(), strings.Join(conditions, " AND "))
	return s
}

// supersededStatement selects the place of each row whose key a later one has.
func supersededStatement(t *table) arrayStatement {
	s := arrayStatement{table: t, values: t.key}
	var key []string
	for i, c := range t.key {
		part := s.typed(i)
		if c.collation != "" {
			part += " COLLATE " + c.collation
		}
		key = append(key, part)
	}
	s.text = fmt.Sprintf("SELECT place FROM (SELECT place, max(place) OVER (PARTITION BY %s) AS last FROM %s) AS placed WHERE place < last",
		strings.Join(key, ", "), s.given("generate_subscripts($1::text[], 1) AS place"))
	return s
}

// arguments returns the arrays in the protocol's binary form, and in the memory of earlier ones.
func (s arrayStatement) arguments(arrays [][]byte, rows []*row) [][]byte {
	count := len(s.values) + len(s.presences)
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
