package replication

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"
)

// change is an envelope, and the point that follows it.
type change struct {
	json  []byte
	after point
}

// decoder makes changes of pgoutput's messages. It holds none of a transaction back.
type decoder struct {
	table  *table
	key    []string
	events bool

	// at is the point after the last change. Those up to it are passed over if they come again.
	at point

	layout   layout
	kept     []int  // for each field, its place in the log's rows
	identity []bool // for each field, whether it is in the replica identity

	transaction *pglogrepl.BeginMessage // nil between transactions
	origin      []byte
	seen        int64 // changes of the transaction, with those that were passed over

	changes []change // made, and not yet taken
	scratch []byte
}

// pass notes that the server has sent every transaction that was committed before an LSN.
func (d *decoder) pass(lsn pglogrepl.LSN) {
	if d.transaction == nil && lsn > d.at.lsn {
		d.at = point{lsn: lsn}
	}
}

func (d *decoder) decode(ctx context.Context, db *session, data []byte) error {
	message, err := pglogrepl.Parse(data)
	if err != nil {
		return fmt.Errorf("cannot read a message of the log: %w", err)
	}
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		d.pass(m.FinalLSN)
		d.transaction = m
		d.origin = originOf(d.table, m.FinalLSN, m.Xid, m.CommitTime)
		d.seen = 0
	case *pglogrepl.CommitMessage:
		d.transaction = nil
		d.pass(m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		if m.RelationID == d.table.OID {
			return d.setLayout(ctx, db, m)
		}
	case *pglogrepl.InsertMessage:
		if m.RelationID == d.table.OID {
			return d.emit(ctx, db, opCreate, nil, d.rowOf(m.Tuple))
		}
	case *pglogrepl.UpdateMessage:
		if m.RelationID == d.table.OID {
			return d.update(ctx, db, d.oldRowOf(m.OldTuple, m.OldTupleType), d.rowOf(m.NewTuple))
		}
	case *pglogrepl.DeleteMessage:
		if m.RelationID == d.table.OID {
			return d.emit(ctx, db, opDelete, d.oldRowOf(m.OldTuple, m.OldTupleType), nil)
		}
	case *pglogrepl.TruncateMessage:
		if slices.Contains(m.RelationIDs, d.table.OID) {
			return d.emit(ctx, db, opTruncate, nil, nil)
		}
	}
	return nil
}

func (d *decoder) setLayout(ctx context.Context, db *session, m *pglogrepl.RelationMessage) error {
	types, err := db.types(ctx)
	if err != nil {
		return err
	}
	d.layout, d.kept, d.identity = layout{}, nil, nil
	for place, c := range m.Columns {
		if slices.ContainsFunc(d.table.Columns, func(known column) bool { return known.Name == c.Name && known.Generated }) {
			continue // a newer server sends it, but the snapshot leaves it out
		}
		d.layout.add(c.Name, c.DataType, types)
		d.kept = append(d.kept, place)
		d.identity = append(d.identity, c.Flags&1 != 0)
	}
	d.layout.setKey(d.key)
	return nil
}

func (d *decoder) rowOf(tuple *pglogrepl.TupleData) row {
	r := make(row, len(d.kept))
	for i, place := range d.kept {
		switch c := tuple.Columns[place]; c.DataType {
		case pglogrepl.TupleDataTypeText:
			r[i] = cell{state: cellText, text: c.Data}
		case pglogrepl.TupleDataTypeToast:
			r[i].state = cellUnchanged
		default:
			r[i].state = cellNull
		}
	}
	return r
}

// oldRowOf returns what the log has of a row as it was, or nil.
func (d *decoder) oldRowOf(tuple *pglogrepl.TupleData, kind uint8) row {
	if tuple == nil {
		return nil
	}
	r := d.rowOf(tuple)
	for i := range r {
		isFiller := kind == pglogrepl.UpdateMessageTupleTypeKey && !d.identity[i] && r[i].state == cellNull
		if isFiller || r[i].state == cellUnchanged {
			r[i].state = cellAbsent
		}
	}
	return r
}

// update makes a delete and a create of a change of primary key, as Debezium does.
func (d *decoder) update(ctx context.Context, db *session, before, after row) error {
	for i := range before {
		if after[i].state == cellUnchanged && before[i].state == cellText {
			after[i] = before[i]
		}
	}
	differs := func(i int) bool { return !bytes.Equal(before[i].text, after[i].text) }
	if !d.layout.hasKey(before) || !slices.ContainsFunc(d.layout.key, differs) {
		return d.emit(ctx, db, opUpdate, before, after)
	}
	if err := d.emit(ctx, db, opDelete, before, nil); err != nil {
		return err
	}
	return d.emit(ctx, db, opCreate, nil, after)
}

func (d *decoder) emit(ctx context.Context, db *session, op byte, before, after row) error {
	if d.transaction == nil {
		return errors.New("the server has sent a change outside any transaction")
	}
	d.seen++
	next := point{lsn: d.transaction.FinalLSN, count: d.seen}
	if next.compare(d.at) <= 0 {
		return nil
	}
	if d.events {
		if err := d.lookUpUnchanged(ctx, db, after); err != nil {
			return err
		}
	}
	d.scratch = d.layout.appendChange(d.scratch[:0], op, before, after, d.origin)
	d.changes = append(d.changes, change{json: bytes.Clone(d.scratch), after: next})
	d.at = next
	return nil
}
