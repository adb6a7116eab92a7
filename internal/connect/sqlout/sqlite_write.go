package sqlout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"modernc.org/sqlite"
)

func (s sqliteSession) write(ctx context.Context, r run) error {
	return s.atomically(ctx, r, s.writeRows)
}

func (s sqliteSession) writeEach(ctx context.Context, r run) error {
	return s.oneByOne(ctx, r, s.write)
}

// writeRows runs a statement for each row, which costs no round trip here.
func (s sqliteSession) writeRows(ctx context.Context, r run) error {
	var (
		values        = make([]value, len(r.table.columns))
		deletion      = fmt.Sprintf("DELETE FROM %s WHERE %s", r.table.quoted, joinEach(r.table.key, " AND ", equalsArgument))
		insertion     string
		listed, given []*column
		args          []any
	)
	// The driver starts a goroutine for each statement that can be cancelled.
	uninterrupted := context.WithoutCancel(ctx)
	for _, row := range r.rows {
		row.spread(values)
		statement, columns := deletion, r.table.key
		if !row.deletes {
			given = appendGiven(given[:0], r.columns, values)
			if insertion == "" || !slices.Equal(given, listed) {
				listed = append(listed[:0], given...)
				insertion = sqliteInsert(r, listed)
			}
			statement, columns = insertion, listed
		}
		args = args[:0]
		for _, c := range columns {
			args = append(args, sqliteArgument(values[c.number]))
		}
		if err := s.execute(uninterrupted, statement, args...); err != nil {
			return err
		}
	}
	return s.checkDeferredKeys()
}

func equalsArgument(c *column) string { return c.quoted + " = ?" }

// appendGiven leaves out the columns that are to take their default.
func appendGiven(dst, columns []*column, values []value) []*column {
	for _, c := range columns {
		if values[c.number].form != formAbsent || c.fallback == "" {
			dst = append(dst, c)
		}
	}
	return dst
}

func sqliteInsert(r run, listed []*column) string {
	if len(listed) == 0 {
		return fmt.Sprintf("INSERT INTO %s DEFAULT VALUES", r.table.quoted)
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)%s",
		r.table.quoted, joinEach(listed, ", ", quotedName), strings.Repeat(", ?", len(listed)-1), onConflict(r.table, r.updated()))
}

// sqliteArgument keeps a number as text if it would not survive as an integer or a float.
func sqliteArgument(v value) any {
	switch v.form {
	case formAbsent, formNull:
		return nil
	case formBytes:
		return append([]byte{}, v.text...) // nil would be NULL
	case formNumber:
		if integer, ok := asInteger(v.text); ok {
			return integer
		}
		if float, ok := asFloat(v.text); ok {
			return float
		}
	}
	return string(v.text)
}

// checkDeferredKeys finds what would fail the commit, while it is still known whose fault that is.
func (s sqliteSession) checkDeferredKeys() error {
	return s.conn.Raw(func(conn any) error {
		broken, _, err := conn.(sqlite.DBStatus).Status(sqlite.DBStatusDeferredFKs, false)
		if err == nil && broken != 0 {
			return errDeferredKey
		}
		return err
	})
}
