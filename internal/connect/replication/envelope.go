package replication

import (
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"

	"example.com/garnish/internal/connect/sql"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
)

// Debezium's names for the kinds of change.
const (
	opSnapshot = 'r'
	opCreate   = 'c'
	opUpdate   = 'u'
	opDelete   = 'd'
	opTruncate = 't'
)

// cell is one column of a row.
type cell struct {
	state cellState
	text  []byte // as the server spells it
}

type cellState uint8

const (
	cellAbsent cellState = iota // the log does not say what it was
	cellNull
	cellText
	cellUnchanged // a large value, which the log leaves out of an update that keeps it
)

type row []cell

func cellOf(text []byte) cell {
	if text == nil {
		return cell{state: cellNull}
	}
	return cell{state: cellText, text: text}
}

// layout writes the rows of a table that has certain columns.
type layout struct {
	fields []field
	key    []int // of fields; nil if changes name no row
}

type field struct {
	name   string
	label  []byte // the name, in its quotes
	encode func(dst, text []byte) []byte
}

func (l *layout) add(name string, typeOID uint32, types sql.PostgresTypes) {
	l.fields = append(l.fields, field{name: name, label: event.AppendString(nil, name), encode: types.Encoder(typeOID)})
}

// setKey leaves the layout without a key if it lacks one of the columns.
func (l *layout) setKey(columns []string) {
	for _, name := range columns {
		i := slices.IndexFunc(l.fields, func(f field) bool { return f.name == name })
		if i < 0 {
			l.key = nil
			return
		}
		l.key = append(l.key, i)
	}
}

func (f *field) appendMember(dst []byte, c cell) []byte {
	switch c.state {
	case cellNull:
		return event.AppendMember(dst, f.label, event.Null)
	case cellText:
		return f.encode(event.AppendMember(dst, f.label, nil), c.text)
	case cellUnchanged:
		return append(event.AppendMember(dst, f.label, nil), debezium.Placeholder...)
	}
	return dst
}

func (l *layout) appendRow(dst []byte, r row) []byte {
	if r == nil {
		return append(dst, event.Null...)
	}
	dst = append(dst, '{')
	for i := range l.fields {
		dst = l.fields[i].appendMember(dst, r[i])
	}
	return append(dst, '}')
}

func (l *layout) hasKey(r row) bool {
	return r != nil && l.key != nil && !slices.ContainsFunc(l.key, func(i int) bool { return r[i].state != cellText })
}

// appendChange appends an envelope, given what originOf returned.
func (l *layout) appendChange(dst []byte, op byte, before, after row, origin []byte) []byte {
	dst = append(append(dst, `{"op":"`...), op)
	dst = l.appendRow(append(dst, `","before":`...), before)
	dst = l.appendRow(append(dst, `,"after":`...), after)
	dst = append(append(dst, `,"source":`...), origin...)
	named := after
	if op == opDelete {
		named = before
	}
	if l.hasKey(named) {
		dst = append(dst, `,"key":{`...)
		for _, i := range l.key {
			dst = l.fields[i].appendMember(dst, named[i])
		}
		dst = append(dst, '}')
	}
	return append(dst, "}}"...)
}

// originOf returns the source of a transaction's or a snapshot's changes, as an object
// that has yet to be closed. A snapshot has no transaction ID.
func originOf(t *table, lsn pglogrepl.LSN, transaction uint32, at time.Time) []byte {
	origin := event.AppendString([]byte(`{"schema":`), t.Schema)
	origin = event.AppendString(append(origin, `,"table":`...), t.Name)
	origin = strconv.AppendUint(append(origin, `,"lsn":`...), uint64(lsn), 10)
	if transaction != 0 {
		origin = strconv.AppendUint(append(origin, `,"txId":`...), uint64(transaction), 10)
	}
	origin = strconv.AppendInt(append(origin, `,"ts_ms":`...), at.UnixMilli(), 10)
	return strconv.AppendInt(append(origin, `,"ts_us":`...), at.UnixMicro(), 10)
}
