// Package replication follows a PostgreSQL table by logical replication. Its records
// are changes in Debezium's envelope: a snapshot's rows, and then all that has been
// committed since.
//
//	Open(nil) -> publication -> slot, with its snapshot -> rows -> stream of changes
//	Open(position) ------------> slot, checked ---------> (rows) -> stream of changes
package replication

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/garnish/connector"
	"example.com/garnish/internal/connect/sql"
)

// PollInterval is how often an input that has caught up asks where the log ends.
const PollInterval = 50 * time.Millisecond

// Mode says what a source may make in the database.
type Mode uint8

// The modes.
const (
	// Once reads the snapshot, and makes nothing.
	Once Mode = iota
	// Trial is Once, but first checks that the table could be followed.
	Trial
	// Temporary has slots that end with their connections, and so do its positions.
	Temporary
	// Durable has a slot that keeps the log from one run to the next.
	Durable
)

// Config says which table is followed, and how.
type Config struct {
	URL, Table string
	// Publication is "" for one of the slot's family.
	Publication string
	Mode        Mode
	Slots       Slots
	Log         *slog.Logger

	// Events says that the changes are an input's. Its snapshot is in order, and can
	// be resumed, and its rows are whole. Otherwise they are for a copy of the table,
	// which loses its position whenever the rows change without a word in the log.
	Events bool
	// Time is the field, if any, by which events are timed.
	Time string
	// Dir is where durable events keep their snapshot.
	Dir string

	// PrimaryKey, unless it is nil, has the columns that identify a row.
	PrimaryKey []string
	// NeedsKey says that the copy is keyed by the primary key. KeyParts then has, for each
	// join, how many parts it takes that to have.
	NeedsKey bool
	KeyParts []int
}

// Source is a connector.Live.
type Source struct {
	config    Config
	server    *pgconn.Config
	table     string // in quotes
	temporary string // starts the names of its temporary slots

	tidied sync.Once
	found  atomic.Bool // the table has been seen to exist
	trunks trunks

	mu   sync.Mutex
	slot string // the durable one: that of the last position, if it has had any
	held bool   // a reader has that slot

	watchMu sync.Mutex
	watch   session // for Slots
}

// New checks the settings, and connects to nothing.
func New(config Config) (*Source, error) {
	server, err := sql.PostgresConfig(config.URL)
	if err != nil {
		return nil, fmt.Errorf("sql.url: %w", err)
	}
	name, err := sql.SplitTable(config.Table)
	if err != nil {
		return nil, err
	}
	return &Source{
		config: config, server: server, table: sql.QuotePostgres(name...), slot: config.Slots.Own,
		temporary: familyOf(config.Slots.Own) + "_tmp_" + randomName(), watch: session{server: server},
	}, nil
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }

// PollInterval implements connector.Live.
func (*Source) PollInterval() time.Duration { return PollInterval }

// Open implements connector.Source. The durable slot has one reader at a time, so any
// other that starts from the beginning meanwhile gets a temporary one.
func (s *Source) Open(ctx context.Context, _ string, after []byte) (connector.Reader, error) {
	r := &reader{source: s, db: &session{server: s.server}}
	var err error
	if after == nil {
		err = r.begin(ctx)
	} else {
		err = r.resume(ctx, after)
	}
	if err != nil {
		_ = r.Close() // it cannot fail
		return nil, explain(ctx, err)
	}
	return r, nil
}

// hold takes the durable slot, given the one that a position names, or "".
func (s *Source) hold(name string) (slot string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held {
		return "", false
	}
	if name != "" && !s.config.Slots.Named {
		s.slot = name
	}
	s.held = true
	return s.slot, true
}

func (s *Source) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = false
}

// Slots returns how the source's slots stand. It may be called at any time.
func (s *Source) Slots(ctx context.Context) ([]Slot, error) {
	s.mu.Lock()
	durable := s.slot
	s.mu.Unlock()
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	return findSlots(ctx, &s.watch, func(name string) bool {
		return s.config.Mode == Durable && name == durable || strings.HasPrefix(name, s.temporary)
	})
}

// Close closes the connection that no reader is using.
func (s *Source) Close() error {
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	s.watch.close()
	return nil
}

// lost returns a connector.ErrPositionLost.
func lost(format string, args ...any) error {
	return fmt.Errorf("%w: %s", connector.ErrPositionLost, fmt.Sprintf(format, args...))
}

// The server's error codes that have a meaning of their own here.
const (
	codeDuplicateKey    = "23505"
	codeNoPrivilege     = "42501"
	codeNoSuchColumn    = "42703"
	codeNoSuchObject    = "42704"
	codeDuplicateObject = "42710"
	codeNoSuchTable     = "42P01"
	codeNoConnections   = "53300"
	codeNoSlots         = "53400"
	codeWrongState      = "55000"
	codeInUse           = "55006"
)

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// explain puts an error on one line, and marks it if it is an outage.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, outage := errors.AsType[*connector.OutageError](err); outage || errors.Is(err, connector.ErrPositionLost) {
		return err
	}
	message := strings.ReplaceAll(err.Error(), "\n\t", " ")
	if codeOf(err) == codeNoSlots {
		message += "; raise the server's max_replication_slots, or free one with garnish slots drop"
	}
	if sql.IsTransient(err) || codeOf(err) == codeInUse {
		return &connector.OutageError{Err: errors.New(message)}
	}
	return errors.New(message)
}
