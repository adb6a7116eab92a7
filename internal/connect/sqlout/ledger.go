package sqlout

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	ledgerName    = "garnish_ledger"
	ledgerVersion = 1
)

// ledger is the table that says how far each sender has come. Its rows are numbered
// by sender, and their detail is lines of ASCII, which any database can hold.
//
//   - Page 0 is the sender's entry. It has the sequence of the last shipment, and names the
//     columns that the sender has written, each as a Go string. A delivery locks it first.
//   - The pages from 1 have the refusals of that shipment, in order: the event's
//     number in the shipment, a space, and the reason as a Go string.
type ledger struct {
	dialect *dialect
	name    tableName
}

type entry struct {
	sequence int64
	written  []string
}

// noSequence is that of a sender which has delivered nothing.
const noSequence = -1 << 62

type refusal struct {
	number int64
	reason string
}

// statement puts the ledger's name in place of LEDGER, and the dialect's placeholders in place of question marks.
func (l ledger) statement(text string) string {
	for number := 1; l.dialect.numbered && strings.Contains(text, "?"); number++ {
		text = strings.Replace(text, "?", l.dialect.placeholder(number), 1)
	}
	return strings.Replace(text, "LEDGER", l.dialect.quoteTable(l.name), 1)
}

func (l ledger) exec(ctx context.Context, s session, text string, args ...string) error {
	_, err := l.query(ctx, s, text, args...)
	return err
}

func (l ledger) query(ctx context.Context, s session, text string, args ...string) ([][]string, error) {
	rows, err := s.query(ctx, l.statement(text), args...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.name, err)
	}
	return rows, nil
}

// ensure has run create the ledger if it is missing, and reports whether it was there.
func (l ledger) ensure(ctx context.Context, s session, run func(context.Context, string) error) (existed bool, err error) {
	_, err = s.describe(ctx, l.name)
	if !errors.Is(err, errNoTable) {
		return true, err
	}
	statement := l.statement("CREATE TABLE IF NOT EXISTS LEDGER (sender varchar(128) NOT NULL, page integer NOT NULL, version integer NOT NULL, " +
		"sequence bigint NOT NULL, detail " + l.dialect.longText + " NOT NULL, PRIMARY KEY (sender, page))" + l.dialect.tableOptions)
	advice := fmt.Sprintf("to write each event once, Garnish needs the table %s, and cannot create it; have an administrator run [%s] "+
		"and grant SELECT, INSERT, UPDATE and DELETE on it", l.name, statement)
	return false, createMissing(ctx, s, l.name, run, statement, advice)
}

func (l ledger) probe(ctx context.Context, s session) error {
	existed, err := l.ensure(ctx, s, s.rehearse)
	if err != nil || !existed {
		return err
	}
	err = s.rehearse(ctx, insertNothing(l.dialect.quoteTable(l.name), "sender"))
	for _, text := range []string{"UPDATE LEDGER SET sequence = sequence WHERE 1 = 0", "DELETE FROM LEDGER WHERE 1 = 0"} {
		if err == nil {
			err = s.rehearse(ctx, l.statement(text))
		}
	}
	if err != nil {
		return fmt.Errorf("to write each event once, Garnish needs SELECT, INSERT, UPDATE and DELETE on the table %s: %w", l.name, err)
	}
	return nil
}

const insertPage = "INSERT INTO LEDGER (sender, page, version, sequence, detail) VALUES (?, ?, ?, ?, ?)"

func pageArgs(sender string, page int, sequence int64, detail string) []string {
	return []string{sender, strconv.Itoa(page), strconv.Itoa(ledgerVersion), strconv.FormatInt(sequence, 10), detail}
}

// lock waits for any other delivery of the sender's to end, and returns what that has left.
func (l ledger) lock(ctx context.Context, s session, sender string) (e entry, err error) {
	if err := l.exec(ctx, s, insertPage+l.dialect.keepEntry, pageArgs(sender, 0, noSequence, "")...); err != nil {
		return e, err
	}
	rows, err := l.query(ctx, s, "SELECT version, sequence, detail FROM LEDGER WHERE sender = ? AND page = 0"+l.dialect.forUpdate, sender)
	if err != nil {
		return e, err
	}
	if len(rows) != 1 {
		return e, l.damaged(sender)
	}
	if version := rows[0][0]; version != strconv.Itoa(ledgerVersion) {
		return e, fmt.Errorf("%s has an entry of version %s, which a newer Garnish wrote; use that one", l.name, version)
	}
	e.sequence, err = strconv.ParseInt(rows[0][1], 10, 64)
	if err != nil {
		return e, l.damaged(sender)
	}
	for line := range strings.Lines(rows[0][2]) {
		name, err := strconv.Unquote(strings.TrimSpace(line))
		if err != nil {
			return e, l.damaged(sender)
		}
		e.written = append(e.written, name)
	}
	return e, nil
}

func (l ledger) damaged(sender string) error {
	return fmt.Errorf("the rows of sender %s in %s are not as Garnish wrote them", sender, l.name)
}

func (l ledger) update(ctx context.Context, s session, sender string, e entry) error {
	detail := joinEach(e.written, "\n", strconv.QuoteToASCII)
	return l.exec(ctx, s, "UPDATE LEDGER SET sequence = ?, detail = ? WHERE sender = ? AND page = 0", strconv.FormatInt(e.sequence, 10), detail, sender)
}

func (l ledger) addRefusals(ctx context.Context, s session, sender string, sequence int64, page int, refusals []refusal) error {
	detail := joinEach(refusals, "\n", func(r refusal) string { return fmt.Sprintf("%d %+q", r.number, r.reason) })
	return l.exec(ctx, s, insertPage, pageArgs(sender, page, sequence, detail)...)
}

// refusals returns none for a page after the last.
func (l ledger) refusals(ctx context.Context, s session, sender string, page int) ([]refusal, error) {
	rows, err := l.query(ctx, s, "SELECT detail FROM LEDGER WHERE sender = ? AND page = ?", sender, strconv.Itoa(page))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	var refusals []refusal
	for line := range strings.Lines(rows[0][0]) {
		var r refusal
		if _, err := fmt.Sscanf(line, "%d %q", &r.number, &r.reason); err != nil {
			return nil, l.damaged(sender)
		}
		refusals = append(refusals, r)
	}
	return refusals, nil
}

func (l ledger) dropRefusals(ctx context.Context, s session, sender string) error {
	return l.dropFrom(ctx, s, sender, 1)
}

func (l ledger) forget(ctx context.Context, s session, sender string) error {
	return l.dropFrom(ctx, s, sender, 0)
}

// dropFrom deletes pages one by one. To delete a range, MySQL would lock the row after it, which is another sender's.
func (l ledger) dropFrom(ctx context.Context, s session, sender string, first int) error {
	rows, err := l.query(ctx, s, "SELECT COALESCE(MAX(page), 0) FROM LEDGER WHERE sender = ?", sender)
	if err != nil {
		return err
	}
	last, err := strconv.Atoi(rows[0][0])
	for page := last; page >= first && err == nil; page-- {
		err = l.exec(ctx, s, "DELETE FROM LEDGER WHERE sender = ? AND page = ?", sender, strconv.Itoa(page))
	}
	return err
}
