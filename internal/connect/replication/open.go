package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/sql"
)

// This file opens a reader, from the beginning or from a position.

const beginSnapshot = "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"

// begin takes a snapshot. Whatever can be refused is refused before anything is made.
func (r *reader) begin(ctx context.Context) error {
	s := r.source
	mode := s.config.Mode
	if mode == Durable {
		r.slot, r.holds = s.hold("")
	}
	if mode >= Temporary && !r.holds {
		r.slot = s.temporary + randomName()
	}
	published, err := r.prepareTable(ctx)
	if err != nil {
		return err
	}
	r.warnOfGenerated()
	r.position = position{slot: noSlot, fingerprint: r.table.fingerprint(s.config.Events), inSnapshot: true}
	if r.holds {
		r.position.slot = r.slot
	}
	// The clock is read first, so that no change which follows the snapshot is older than it.
	clock, err := ask[time.Time](ctx, r.db, "SELECT to_json(clock_timestamp())")
	if err != nil {
		return err
	}
	types, err := r.db.types(ctx)
	if err != nil {
		return err
	}
	if err := r.beginTransaction(ctx); err != nil {
		return err
	}
	origin := originOf(r.table, r.position.lsn, 0, clock[0])
	rows, err := startQuery(ctx, r.conn, published.query(r.table, r.order()), r.key, types, origin)
	if err != nil {
		return err
	}
	r.snapshot = rows
	if r.holds && s.config.Events {
		return r.keepSnapshot(ctx)
	}
	return nil
}

// prepareTable checks the server, the user and the table, and publishes the table if need be.
func (r *reader) prepareTable(ctx context.Context) (selection, error) {
	s := r.source
	if s.config.Mode == Once {
		if err := r.findTable(ctx); err != nil || r.table.Publication == nil {
			return selection{}, err
		}
		return s.selectionOf(ctx, r.db, s.publicationName(r.table, r.namesake()), r.table)
	}
	at, err := askServer(ctx, r.db)
	if err != nil {
		return selection{}, err
	}
	r.conn, err = connectToLog(ctx, s.server, timeoutOf(!r.holds))
	if err != nil {
		return selection{}, err
	}
	if err := r.findTable(ctx); err != nil {
		return selection{}, err
	}
	name := s.publicationName(r.table, r.namesake())
	if r.table.Publication != nil {
		published, err := s.selectionOf(ctx, r.db, name, r.table)
		if err != nil {
			return selection{}, err
		}
		return published, r.checkReadable(ctx, published)
	}
	statement, err := creation(name, r.table, at)
	if err == nil {
		err = r.checkReadable(ctx, selection{})
	}
	if err != nil || s.config.Mode == Trial {
		return selection{}, err
	}
	if err := publish(ctx, r.db, statement); err != nil {
		return selection{}, err
	}
	if err := r.findTable(ctx); err != nil {
		return selection{}, err
	}
	if r.table.Publication == nil {
		return selection{}, &connector.OutageError{Err: fmt.Errorf("publication %s was dropped as soon as it was made", name)}
	}
	return s.selectionOf(ctx, r.db, name, r.table)
}

// namesake returns the slot that the reader's publication is named after.
func (r *reader) namesake() string {
	if r.holds {
		return cmp.Or(r.position.slot, r.slot)
	}
	return r.source.config.Slots.Own
}

func (r *reader) findTable(ctx context.Context) (err error) {
	s := r.source
	r.table, err = s.describe(ctx, r.db, r.namesake())
	if err != nil {
		return err
	}
	if r.table == nil && s.found.Load() {
		return &connector.OutageError{Err: fmt.Errorf("table %s no longer exists", s.table)} // it may be made anew
	}
	if r.table == nil {
		return fmt.Errorf("there is no table %s; spell sql.table as the database does, with its schema if that is not in the search path", s.table)
	}
	s.found.Store(true)
	if s.config.Mode != Once {
		err = r.table.checkFollowable()
	}
	if err == nil && s.config.Mode != Once && r.table.Publication == nil {
		err = r.table.checkIdentity()
	}
	if err != nil {
		return err
	}
	r.checked = time.Now()
	return r.chooseKey()
}

func (r *reader) chooseKey() (err error) {
	r.key, err = r.source.keyOf(r.table)
	if err != nil {
		return err
	}
	for _, parts := range r.source.config.KeyParts {
		if parts != len(r.key) {
			return fmt.Errorf("the primary key of %s is (%s), and a join's key has %d fields; give it one for each column, in that order, or set the table's key",
				r.table.quoted(), strings.Join(r.key, ", "), parts)
		}
	}
	return nil
}

func (r *reader) checkReadable(ctx context.Context, published selection) error {
	_, err := r.db.query(ctx, published.query(r.table, nil)+" LIMIT 0")
	if codeOf(err) == codeNoPrivilege {
		return fmt.Errorf("%w; the user needs SELECT on %s, and BYPASSRLS if it has row security", err, r.table.quoted())
	}
	return err
}

func (r *reader) warnOfGenerated() {
	var names []string
	for _, c := range r.table.Columns {
		if c.Generated {
			names = append(names, c.Name)
		}
	}
	if names != nil {
		r.source.config.Log.Warn(fmt.Sprintf("the rows of %s lack its generated columns (%s), which are not in PostgreSQL's log; work them out with set",
			r.table.quoted(), strings.Join(names, ", ")))
	}
}

// order returns the columns that the snapshot is sorted by. A trial's need not be, as it is only sampled.
func (r *reader) order() []string {
	config := r.source.config
	switch {
	case !config.Events || config.Mode == Trial:
		return nil
	case r.table.hasColumn(config.Time):
		return append([]string{config.Time}, r.key...)
	}
	return r.key
}

// beginTransaction leaves the connection in a transaction that sees exactly the changes
// before the position's LSN, and the reader with a slot that has all from there on.
func (r *reader) beginTransaction(ctx context.Context) (err error) {
	if r.slot == "" {
		hangUp(r.conn) // a trial has only tried it
		r.conn, err = connect(ctx, r.source.server)
		if err != nil {
			return err
		}
		return execute(ctx, r.conn, beginSnapshot)
	}
	if !r.holds {
		return r.createSlot(ctx, r.slot, true)
	}
	r.source.tidied.Do(func() { r.source.tidy(ctx, r.db, r.slot) })
	old, err := findIdleSlot(ctx, r.db, r.slot)
	if err != nil {
		return err
	}
	if old != nil && !old.Lost && r.source.config.Slots.Named {
		// The user's slot may have options of its own, so it stays. Only a new slot gives a snapshot.
		return r.createSlot(ctx, r.source.temporary+randomName(), true)
	}
	if err := dropSlot(ctx, r.db, r.slot); err != nil {
		return err
	}
	if err := r.createSlot(ctx, r.slot, false); err != nil {
		return err
	}
	r.source.config.Log.Info(fmt.Sprintf("made replication slot %s; the database keeps its log for it, also while the pipeline is stopped, until garnish slots drop removes it", r.slot))
	return nil
}

func (r *reader) createSlot(ctx context.Context, name string, temporary bool) error {
	const quietWait = 5 * time.Second
	if err := execute(ctx, r.conn, beginSnapshot); err != nil {
		return err
	}
	notice := time.AfterFunc(quietWait, func() {
		r.source.config.Log.Warn(fmt.Sprintf("waiting to follow %s until the database's open transactions have ended", r.source.table))
	})
	defer notice.Stop()
	options := pglogrepl.CreateReplicationSlotOptions{Temporary: temporary, SnapshotAction: "USE_SNAPSHOT"}
	made, err := pglogrepl.CreateReplicationSlot(ctx, r.conn, sql.QuotePostgres(name), plugin, options)
	if codeOf(err) == codeDuplicateObject {
		return &connector.OutageError{Err: err} // a run that was killed has only now finished making it
	} else if err != nil {
		return err
	}
	r.position.lsn, err = pglogrepl.ParseLSN(made.ConsistentPoint)
	return err
}

// keepSnapshot puts a file in the place of the query.
func (r *reader) keepSnapshot(ctx context.Context) error {
	defer context.AfterFunc(ctx, r.snapshot.abort)()
	if err := r.source.keep(r.snapshot, r.position); err != nil {
		return err
	}
	r.snapshot.close()
	r.snapshot = nil
	hangUp(r.conn)
	r.conn = nil
	return r.openKept()
}

func (r *reader) openKept() error {
	rows, err := r.source.openKept(r.position)
	if err == nil {
		r.snapshot = rows
	}
	return err
}

func (r *reader) resume(ctx context.Context, after []byte) (err error) {
	s := r.source
	r.position, err = parsePosition(after)
	switch {
	case err != nil:
		return err
	case s.config.Mode != Durable || r.position.slot == noSlot:
		return lost("its temporary slot, or its snapshot, has ended with its connection")
	}
	r.slot, r.holds = s.hold(r.position.slot)
	switch {
	case !r.holds:
		return errors.New("the slot has a reader already")
	case r.position.inSnapshot && !s.config.Events:
		return lost("its snapshot was interrupted")
	}
	s.tidied.Do(func() { s.tidy(ctx, r.db, r.slot) })
	if _, err := r.findDurableSlot(ctx); err != nil {
		return err
	}
	if err := r.checkTable(ctx); err != nil {
		return err
	}
	s.found.Store(true)
	if err := r.chooseKey(); err != nil {
		return err
	}
	if r.position.inSnapshot {
		return r.openKept()
	}
	return r.startStream(ctx)
}

func (r *reader) findDurableSlot(ctx context.Context) (*Slot, error) {
	slot, err := findIdleSlot(ctx, r.db, r.slot)
	if err != nil {
		return nil, err
	}
	return slot, checkSlot(r.slot, slot, r.position.lsn)
}

// startStream uses the snapshot's connection only for a temporary slot, which belongs to it.
// That for a durable one may have a temporary one too, which is to end.
func (r *reader) startStream(ctx context.Context) error {
	s := r.source
	own := &stream{conn: r.conn, temporary: !r.holds}
	own.decoder = decoder{table: r.table, key: r.key, events: s.config.Events, at: r.position.point}
	r.conn = nil
	if r.holds {
		hangUp(own.conn)
		slot, err := r.findDurableSlot(ctx)
		if err != nil {
			return err
		}
		own.acknowledged = max(slot.Confirmed, r.acknowledged)
		own.conn, err = connectToLog(ctx, s.server, durableTimeout)
		if err != nil {
			return err
		}
	}
	r.feed = own
	if err := own.start(ctx, r.slot, s.publicationName(r.table, r.namesake())); err != nil || !r.holds {
		return err
	}
	// The server starts from the slot's position if that is later, and says nothing of it.
	// Only now can nobody else move the slot.
	slot, err := findSlot(ctx, r.db, r.slot)
	if err != nil {
		return err
	}
	return checkSlot(r.slot, slot, r.position.lsn)
}
