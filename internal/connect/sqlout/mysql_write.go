package sqlout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A statement has up to so many rows and arguments, and about so many bytes of events.
const (
	maxStatementRows      = 256
	maxStatementArguments = 1 << 14
	maxStatementBytes     = 256 << 10
)

const manyRowsInSubquery = 1242

var errRowTooLarge = errors.New("the row is larger than the server's max_allowed_packet")

func (s *mysqlSession) write(ctx context.Context, r run) error {
	return s.atomically(ctx, r, s.writeRows)
}

// writeEach needs no savepoint, since a statement that fails undoes itself.
func (s *mysqlSession) writeEach(ctx context.Context, r run) error {
	return s.oneByOne(ctx, r, func(ctx context.Context, one run) error {
		err := s.writeRows(ctx, one)
		if hasNumber(err, manyRowsInSubquery) {
			return s.insert(ctx, one, "") // which says what the row collides with
		}
		return err
	})
}

// writeRows has deletes go ahead of the upserts before them, unless they may have the same key.
// One statement applies its upserts in order.
func (s *mysqlSession) writeRows(ctx context.Context, r run) error {
	var deletes, upserts []*row
	upserted := keySet{table: r.table}
	hasDeletes := slices.ContainsFunc(r.rows, isDeletion)
	for _, row := range r.rows {
		if row.deletes && upserted.mayHave(row) {
			if err := s.flush(ctx, r.of(deletes), r.of(upserts)); err != nil {
				return err
			}
			deletes, upserts = deletes[:0], upserts[:0]
			upserted = keySet{table: r.table}
		}
		if row.deletes {
			deletes = append(deletes, row)
			continue
		}
		upserts = append(upserts, row)
		if hasDeletes {
			upserted.add(row)
		}
	}
	return s.flush(ctx, r.of(deletes), r.of(upserts))
}

func (s *mysqlSession) flush(ctx context.Context, deletes, upserts run) error {
	if err := inStatements(deletes, func(r run) error { return s.delete(ctx, r) }); err != nil {
		return err
	}
	conflict := onDuplicateKey(upserts)
	return inStatements(upserts, func(r run) error { return s.insert(ctx, r, conflict) })
}

// inStatements gives write as many rows at a time as one statement takes.
func inStatements(r run, write func(run) error) error {
	maxRows := max(min(maxStatementRows, maxStatementArguments/len(r.columns)), 1)
	for rest := r.rows; len(rest) > 0; {
		count, size := 1, len(rest[0].event)
		for count < min(len(rest), maxRows) && size+len(rest[count].event) <= maxStatementBytes {
			size += len(rest[count].event)
			count++
		}
		if err := write(r.of(rest[:count])); err != nil {
			return err
		}
		rest = rest[count:]
	}
	return nil
}

// onDuplicateKey applies to a collision in any unique index, and would overwrite a row of another
// key. So where there are others, it first fails on such a row, with a subquery of two rows.
func onDuplicateKey(r run) string {
	key := r.table.key
	if key == nil {
		return ""
	}
	kept := r.table.quoted + "." + key[0].quoted
	if len(r.table.uniques) > 1 {
		isSame := joinEach(key, " AND ", func(c *column) string { return c.quoted + " = VALUES(" + c.quoted + ")" })
		kept = fmt.Sprintf("IF(%s, %s, (SELECT %[2]s UNION ALL SELECT %[2]s))", isSame, kept)
	}
	assignments := []string{key[0].quoted + " = " + kept}
	for _, c := range r.updated() {
		assignments = append(assignments, c.quoted+" = VALUES("+c.quoted+")")
	}
	return " ON DUPLICATE KEY UPDATE " + strings.Join(assignments, ", ")
}

func (s *mysqlSession) insert(ctx context.Context, r run, conflict string) error {
	values := make([]value, len(r.table.columns))
	var args []any
	tuples := joinEach(r.rows, ",", func(row *row) string {
		row.spread(values)
		return "(" + joinEach(r.columns, ",", func(c *column) string {
			if values[c.number].form == formAbsent && !c.counter { // a counter counts on NULL
				return "DEFAULT"
			}
			args = append(args, mysqlArgument(c, values[c.number]))
			return "?"
		}) + ")"
	})
	if len(r.rows) == 1 && !s.fitsPacket(r.rows[0]) {
		return errRowTooLarge // the server would hang up, which looks like an outage
	}
	statement := fmt.Sprintf("INSERT INTO %s (%s) VALUES %s%s", r.table.quoted, joinEach(r.columns, ", ", quotedName), tuples, conflict)
	return s.execute(ctx, statement, args...)
}

func (s *mysqlSession) fitsPacket(r *row) bool {
	const overhead = 64
	size := overhead
	for _, c := range r.cells {
		size += overhead + len(c.text)
	}
	return size <= s.maxPacket
}

func (s *mysqlSession) delete(ctx context.Context, r run) error {
	if len(r.rows) == 1 && !s.fitsPacket(r.rows[0]) {
		return errRowTooLarge
	}
	values := make([]value, len(r.table.columns))
	var args []any
	for _, row := range r.rows {
		row.spread(values)
		for _, c := range r.table.key {
			args = append(args, mysqlArgument(c, values[c.number]))
		}
	}
	condition := "(" + joinEach(r.table.key, " AND ", mysqlEquals) + ")"
	conditions := condition + strings.Repeat(" OR "+condition, len(r.rows)-1)
	return s.execute(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", r.table.quoted, conditions), args...)
}

// mysqlEquals casts a number, which if it is given as text would be compared as a float.
func mysqlEquals(c *column) string {
	if c.class == classExact {
		return fmt.Sprintf("%s = CAST(? AS DECIMAL(%d,%d))", c.quoted, decimalDigits, c.places)
	}
	return equalsArgument(c)
}

// mysqlArgument gives a whole number as such, since a BIT column would take the bytes of its text.
func mysqlArgument(c *column, v value) any {
	switch {
	case v.isNull():
		return nil
	case v.form == formBytes:
		return append([]byte{}, v.text...) // nil would be NULL
	case v.form == formNumber && c.takesBooleans:
		if bits, err := strconv.ParseUint(string(v.text), 10, 64); err == nil {
			return bits
		}
	}
	return string(v.text)
}
