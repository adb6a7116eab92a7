package replication

import (
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/connect/sql"
)

// isVisible asks whether the statement sees the transaction whose ID, of 32 bits, is $1.
// The log has a commit a moment before other sessions see it.
const isVisible = `(SELECT txid_visible_in_snapshot(txid_snapshot_xmax(s) + (($1::bigint - txid_snapshot_xmax(s) + 2147483648) & 4294967295) - 2147483648, s)
	FROM txid_current_snapshot() s)`

// lookUpUnchanged fills in the large values that the log has left out of a row, from the table
// as it is now. If the row has been changed or deleted since, a later event says so.
func (d *decoder) lookUpUnchanged(ctx context.Context, db *session, r row) error {
	var missing []int
	var columns []string
	for i := range r {
		if r[i].state != cellUnchanged {
			continue
		}
		r[i].state = cellNull
		if name := d.layout.fields[i].name; d.table.hasColumn(name) {
			missing = append(missing, i)
			columns = append(columns, name)
		}
	}
	if missing == nil {
		return nil
	}
	args := []string{fmt.Sprint(d.transaction.Xid)}
	var conditions []string
	for i, f := range d.layout.fields {
		if d.identity[i] && r[i].state == cellText && d.table.hasColumn(f.name) {
			args = append(args, string(r[i].text))
			conditions = append(conditions, fmt.Sprintf("%s = $%d", sql.QuotePostgres(f.name), len(args)))
		}
	}
	if conditions == nil {
		return fmt.Errorf("the log leaves out the value of %s, and does not say which row has it; run ALTER TABLE %s REPLICA IDENTITY FULL", columns[0], d.table.quoted())
	}
	query := fmt.Sprintf("SELECT %s, found.* FROM (SELECT) one LEFT JOIN (SELECT %s FROM %s WHERE %s) found ON true",
		isVisible, quoteEach(columns), d.table.quoted(), strings.Join(conditions, " AND "))
	values, err := askOnceVisible(ctx, db, query, args)
	for n, text := range values {
		r[missing[n]] = cellOf(text)
	}
	return err
}

// askOnceVisible returns the rest of a row whose first column is isVisible.
func askOnceVisible(ctx context.Context, db *session, query string, args []string) ([][]byte, error) {
	const pause = 2 * time.Millisecond
	for began := time.Now(); ; {
		result, err := db.query(ctx, query, args...)
		code := codeOf(err)
		switch {
		case code == codeNoSuchColumn || code == codeNoSuchTable:
			return nil, &connector.OutageError{Err: err} // the next reader describes the table afresh
		case err != nil:
			return nil, err
		case string(result.Rows[0][0]) == "t":
			return result.Rows[0][1:], nil
		case time.Since(began) > answerTimeout || !wait.For(ctx, pause):
			return nil, &connector.OutageError{Err: fmt.Errorf("transaction %s is in the log, but cannot be seen yet", args[0])}
		}
	}
}
