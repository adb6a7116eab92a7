package replication

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/connector"
)

const (
	// checkPeriod is how often the catalogue is asked whether the table is still the same.
	checkPeriod = time.Second
	// reportPeriod is how often a reader with no changes moves its position, so that the
	// slot keeps up with a database whose other tables are busy.
	reportPeriod = time.Second
)

// feed is where changes come from: a stream, or a branch of one.
type feed interface {
	advance(ctx context.Context, db *session, to pglogrepl.LSN) ([]change, point, error)
	close()
}

// reader is a connector.Acknowledger.
type reader struct {
	source *Source
	db     *session
	table  *table
	key    []string

	slot  string // "" if it has none, and so ends with its snapshot
	holds bool   // that is the source's durable slot

	conn     *pgconn.PgConn // until a stream takes it over
	snapshot snapshot       // nil once it has been read
	feed     feed           // nil until then

	position     position      // of the last record
	target       pglogrepl.LSN // where the log ended when the reader last began to catch up; 0 once it has
	acknowledged pglogrepl.LSN
	checked      time.Time
	reported     time.Time

	records []connector.Record
	buffer  []byte
}

// Read implements connector.Reader.
func (r *reader) Read(ctx context.Context) ([]connector.Record, error) {
	r.records = r.records[:0]
	r.buffer = r.buffer[:0]
	var caughtUp bool
	var err error
	switch {
	case r.snapshot != nil:
		err = r.readSnapshot(ctx)
	case r.slot == "":
		caughtUp = true
	default:
		caughtUp, err = r.readChanges(ctx)
	}
	if err != nil {
		return nil, explain(ctx, err)
	}
	if caughtUp {
		return r.records, connector.ErrCaughtUp
	}
	return r.records, nil
}

// add makes a record at the reader's position. With no JSON, it only moves that.
func (r *reader) add(json []byte) {
	start := len(r.buffer)
	r.buffer = r.position.appendTo(r.buffer)
	r.records = append(r.records, connector.Record{JSON: json, Position: r.buffer[start:]})
}

func (r *reader) readSnapshot(ctx context.Context) (err error) {
	defer context.AfterFunc(ctx, r.snapshot.abort)()
	for len(r.buffer) < batchBytes {
		start := len(r.buffer)
		r.buffer, err = r.snapshot.appendNext(r.buffer)
		if err == io.EOF { //nolint:errorlint // One that is wrapped is a connection that broke.
			r.endSnapshot()
			return nil
		} else if err != nil {
			return err
		}
		r.position.count++
		r.add(r.buffer[start:])
	}
	return nil
}

func (r *reader) endSnapshot() {
	r.snapshot.close()
	r.snapshot = nil
	r.position.inSnapshot = false
	r.position.count = 0
	r.add(nil)
}

func (r *reader) readChanges(ctx context.Context) (caughtUp bool, err error) {
	if r.feed == nil {
		if err := r.startStream(ctx); err != nil {
			return false, err
		}
	}
	if r.target == 0 {
		r.target, err = r.db.endOfLog(ctx)
		if err != nil {
			return false, err
		}
	}
	changes, reached, err := r.feed.advance(ctx, r.db, r.target)
	if err != nil {
		return false, err
	}
	if time.Since(r.checked) > checkPeriod {
		if err := r.checkTable(ctx); err != nil {
			return false, err
		}
	}
	for _, c := range changes {
		r.position.point = c.after
		r.add(c.json)
	}
	if reached != r.position.point && (len(changes) > 0 || time.Since(r.reported) > reportPeriod) {
		r.position.point = reached
		r.reported = time.Now()
		r.add(nil)
	}
	if reached.lsn < r.target {
		return false, nil
	}
	r.target = 0
	r.share()
	return true, nil
}

// share gives up a temporary slot, if the source has another that will do.
func (r *reader) share() {
	own, ok := r.feed.(*stream)
	if !ok || r.holds || r.source.config.Events {
		return
	}
	if branch := r.source.trunks.join(own, r.position.fingerprint); branch != nil {
		r.feed = branch
	}
}

// checkTable describes the table afresh, and fails if the position no longer holds for it.
func (r *reader) checkTable(ctx context.Context) error {
	s := r.source
	t, err := s.describe(ctx, r.db, r.namesake())
	switch {
	case err != nil:
		return err
	case t == nil:
		return lost("table %s no longer exists", s.table)
	case t.Publication == nil:
		return lost("the publication of table %s no longer exists, or the table has been replaced", s.table)
	case t.fingerprint(s.config.Events) == r.position.fingerprint:
	case s.config.Events:
		return lost("table %s has been replaced, or its publication has changed", s.table)
	default:
		return lost("table %s has been altered or replaced, or its publication has changed", s.table)
	}
	r.table = t
	if own, ok := r.feed.(*stream); ok {
		own.table = t
	}
	r.checked = time.Now()
	return nil
}

// Acknowledge implements connector.Acknowledger.
func (r *reader) Acknowledge(ctx context.Context, committed []byte) error {
	at, err := parsePosition(committed)
	if err != nil || !r.holds || at.inSnapshot {
		return err
	}
	if r.acknowledged == 0 && r.source.config.Events {
		if err := os.RemoveAll(r.source.keptDir(at.slot)); err != nil {
			return err
		}
	}
	r.acknowledged = at.lsn
	own, ok := r.feed.(*stream)
	if !ok {
		return nil
	}
	if err := own.acknowledge(at.lsn); err != nil {
		return explain(ctx, err)
	}
	return nil
}

// Close implements connector.Reader.
func (r *reader) Close() error {
	if r.snapshot != nil {
		r.snapshot.close()
	}
	if r.feed != nil {
		r.feed.close()
	}
	hangUp(r.conn)
	r.db.close()
	if r.holds {
		r.source.release()
	}
	*r = reader{source: r.source, db: r.db} // so that it can be closed again
	return nil
}
