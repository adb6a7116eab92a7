package rulebook

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/table"
)

// remarks are the columns that are plainly meant for people. So is any that starts with notePrefix.
var remarks = []string{
	"name", "title", "description", "comment", "comments", "note", "notes", "remark", "remarks", "owner", "author",
	"created_at", "created_by", "updated_at", "updated_by", "modified_at", "modified_by",
}

const notePrefix = "note_"

func isRemark(column string) bool {
	column = strings.ToLower(strings.ReplaceAll(column, " ", "_"))
	return slices.Contains(remarks, column) || strings.HasPrefix(column, notePrefix)
}

// passiveColumns returns those that the table itself goes by, which a rule need not read.
func passiveColumns(t *config.Table) []string {
	columns := slices.Concat([]string{"id", t.Time, t.Until}, t.Key, t.PrimaryKey)
	expressions := []string{t.Where, t.DeleteWhen}
	if t.Snapshot != nil {
		columns = append(columns, t.Snapshot.By)
		expressions = append(expressions, t.Snapshot.EndsWhen)
	}
	for _, a := range t.Set {
		expressions = append(expressions, a.Expression)
	}
	for _, text := range expressions {
		if program, err := expr.Inspect(text); err == nil {
			columns = append(columns, program.Fields()...)
		}
	}
	return columns
}

// Row is a row that is being compiled. It takes values in whatever form a file or
// a database gives them, and keeps its first error. Null and empty text stand for
// a column's default.
type Row struct {
	json    []byte
	table   *config.Table
	passive []string
	noun    string
	warner  *report.Warner

	id      string
	idJSON  []byte
	asked   []string // the columns that mean something
	meaning []byte   // all that has been read, in a form that does not depend on the source
	err     error
}

func (b *Book[R, I]) newRow(row table.Row) *Row {
	r := &Row{json: row.JSON, table: b.table.Spec, passive: b.passive, noun: b.kind.Noun, warner: b.warner}
	written := event.Member(row.JSON, "id")
	if id, ok := event.AppendKey(nil, written, 0); ok {
		r.id = string(id)
		r.idJSON = bytes.Clone(written)
	} else {
		r.id = event.KeyString(row.Key, max(len(r.table.Key), 1))
		r.idJSON = event.AppendString(nil, r.id)
	}
	r.Means("id", r.id)
	return r
}

// ID returns the id as the row has it, in JSON.
func (r *Row) ID() []byte { return r.idJSON }

// Failf reports what is wrong with a column.
func (r *Row) Failf(column, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %w", column, fmt.Errorf(format, args...))
	}
}

// Warnf logs a warning about the row, unless the table has had one on this topic.
func (r *Row) Warnf(topic, format string, args ...any) {
	r.warner.Warnf(r.table.Name+" "+topic, "table %s: %s %q: %s", r.table.Name, r.noun, r.id, fmt.Sprintf(format, args...))
}

// Means makes something part of the version.
func (r *Row) Means(name, value string) {
	r.meaning = strconv.AppendQuote(strconv.AppendQuote(r.meaning, name), value)
}

// Has reports whether the column is there, even if it is empty.
func (r *Row) Has(column string) bool { return event.Member(r.json, column) != nil }

// Value returns a column's JSON, or nil if it is empty. What it means is for the
// caller to say.
func (r *Row) Value(column string) []byte {
	r.asked = append(r.asked, column)
	if r.isFilled(column) {
		return event.Member(r.json, column)
	}
	return nil
}

func (r *Row) isFilled(column string) bool {
	value := event.Member(r.json, column)
	return !event.IsNull(value) && len(bytes.TrimSpace(event.Text(value))) > 0
}

// Under yields the columns that are named as fields of another, as CSV has them.
func (r *Row) Under(column string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for quoted := range event.Members(r.json) {
			name := string(event.Text(quoted))
			if field, ok := strings.CutPrefix(name, column+"."); ok {
				if value := r.Value(name); value != nil && !yield(field, value) {
					return
				}
			}
		}
	}
}

// Text returns how a single value is written.
func (r *Row) Text(column string) string {
	value := r.Value(column)
	if value != nil && (value[0] == '{' || value[0] == '[') {
		r.Failf(column, "text is needed, not %s; put it in quotes", event.KindOf(value))
	}
	text := string(event.Text(value))
	r.Means(column, text)
	return text
}

// Bool also takes 0 and 1, and the usual words.
func (r *Row) Bool(column string, fallback bool) bool {
	if value := r.Value(column); value != nil {
		truth, ok := columns.AppendAs(nil, event.Text(value), "boolean")
		fallback = string(truth) == "true"
		if !ok {
			r.Failf(column, "%.40s is neither true nor false", value)
		}
	}
	r.Means(column, strconv.FormatBool(fallback))
	return fallback
}

func (r *Row) number(column string) (n float64) {
	if value := r.Value(column); value != nil {
		digits, ok := columns.AppendAs(nil, event.Text(value), "number")
		n, _ = strconv.ParseFloat(string(digits), 64)
		if !ok {
			r.Failf(column, "%.40s is not a number", value)
		}
	}
	r.Means(column, fmt.Sprint(n))
	return n
}

// Time reads a time with no offset as being in the table's zone.
func (r *Row) Time(column string, fallback event.Time) event.Time {
	if value := r.Value(column); value != nil {
		times, err := eventtime.NewParser("", config.SourceZones(&r.table.Source).Local)
		if err == nil {
			fallback, err = times.Parse(value)
		}
		if err != nil {
			// The parser's own advice is to set time_format, which is not for these columns.
			r.Failf(column, "%.40s is no certain time; write it as 2024-01-31 or 2024-01-31T09:30:00Z", value)
		} else if columns.CouldBeDays(event.Text(value)) {
			r.Failf(column, "%.40s could be a spreadsheet's days or seconds since 1970; write it as a date, such as 2024-01-31", value)
		}
	}
	r.Means(column, fmt.Sprint(int64(fallback)))
	return fallback
}

// Unknown returns the columns that have not been asked for so far, and that are neither passive nor remarks.
func (r *Row) Unknown() (columns []string) {
	for quoted := range event.Members(r.json) {
		name := string(event.Text(quoted))
		if !slices.Contains(r.asked, name) && !slices.Contains(r.passive, name) && !isRemark(name) {
			columns = append(columns, name)
		}
	}
	return columns
}

// finish refuses an unknown column that has a value, since its writer expects that to
// have an effect. One that is close to a column that the row lacks explains more than
// any other error, so it comes first.
func (r *Row) finish() error {
	unknown := r.Unknown()
	if unknown == nil {
		return r.err
	}
	absent := slices.DeleteFunc(slices.Clone(r.asked), r.Has)
	for _, column := range unknown {
		if meant, ok := config.Nearest(column, absent); ok {
			return fmt.Errorf("unknown column %q; did you mean %q?", column, meant)
		}
	}
	at := slices.IndexFunc(unknown, r.isFilled)
	if r.err != nil || at < 0 {
		return r.err
	}
	known := slices.DeleteFunc(slices.Clone(r.asked), func(column string) bool { return strings.Contains(column, ".") })
	return fmt.Errorf("unknown column %q; a %s has id, %s. Remove the column, or if it is only a remark, call it %q",
		unknown[at], r.noun, strings.Join(known, ", "), notePrefix+unknown[at])
}
