package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
)

// rowsSampled is how many rows give the list of columns in a message.
const rowsSampled = 1000

// Config is what a feed that stores its rows is made of.
type Config struct {
	Use     *catalog.TableUse
	Source  source.Source
	Cadence Cadence
	// Storage has the fields that say where rows go: Budget, Dir, Keep, Definition.
	Storage table.Config
	// Owns picks the keys that a task keeps of a sharded table. Nil keeps all.
	Owns       func(key []byte) bool
	Turns      *Turns
	Workers    int
	ChunkBytes int
	Log        *slog.Logger
	Warner     *report.Warner
}

// clock returns the wall time, which a test may set.
func (c Config) clock() event.Time {
	if c.Storage.Clock == nil {
		return now()
	}
	return c.Storage.Clock()
}

// stored is what snapshots and logs have in common.
type stored struct {
	Config
	rows     *rowReader
	ledger   *ledger          // nil unless the table is a changelog
	sequence *intake.Sequence // of the reader that is open
	table    *table.Table
	saved    checkpoint
	header   atomic.Pointer[shape.Shape] // the columns, where the source fixes them

	compilation *compilation

	repeats, skipped, reloads, refused atomic.Int64

	progress progress
}

// checkpoint says how much of its source a table holds. It is stored with the
// rows, under the version of their format.
type checkpoint struct {
	Format   int             `json:"format,omitempty"` // checkpointFormat, or 0 in format 1
	Loaded   bool            `json:"loaded"`           // the first load has finished
	Stamp    string          `json:"stamp,omitempty"`
	Position source.Position `json:"position,omitzero"`
	Rejected int64           `json:"rejected,omitempty"`
	Aliases  int64           `json:"aliases,omitempty"` // in format 1, how many commits its aliases had
	Terms    string          `json:"terms,omitempty"`   // those on which records were rejected
	// BinaryLead is by how many the message keys that look binary outnumber the others.
	BinaryLead int64 `json:"binary_lead,omitempty"`

	Ledger    ledgerState `json:"ledger,omitzero"`
	Unadopted bool        `json:"unadopted,omitempty"` // the rows are from format 1, and not yet in the ledger

	Editions editions      `json:"editions,omitzero"` // of the stage of a topic of snapshots
	Edition  servedEdition `json:"edition,omitzero"`  // of its table
}

func (c checkpoint) encode() []byte {
	data, _ := json.Marshal(c) // numbers and strings always encode
	return data
}

func openStored(cfg Config) (*stored, error) {
	settings, storage := cfg.Use.Spec, cfg.Storage
	storage.Name = settings.Name
	storage.Key = settings.Key
	storage.Normalize = cfg.Use.Normalize
	storage.Indexes = cfg.Use.Indexes
	storage.Versioned = hasOwnTimes(settings) || settings.Versioned
	storage.Retain = settings.Retain
	storage.Expire, storage.OnExpire = settings.Expire, new(aliases).forget
	storage.Clock = cfg.clock
	if !hasOwnTimes(settings) && settings.Expire == 0 {
		storage.Clock = nil // a version that is dated by its arrival is in force at once
	}
	t, err := table.Open(storage)
	if err != nil {
		return nil, err
	}
	s := &stored{Config: cfg, table: t, compilation: newCompilation(cfg, t)}
	err = s.readCheckpoint()
	if err == nil {
		s.rows, err = newRowReader(cfg.Use, t)
	}
	if err != nil {
		_ = t.Close() // the first error says more
		return nil, err
	}
	s.rows.lifetime = lifetime{expire: settings.Expire, versioned: storage.Versioned, timed: hasOwnTimes(settings), clock: cfg.clock}
	s.ledger = newLedger(s.rows, cfg.Owns)
	return s, nil
}

func (s *stored) readCheckpoint() error {
	data := s.table.Checkpoint()
	if data == nil {
		s.saved.Format = checkpointFormat
		return nil
	}
	if err := json.Unmarshal(data, &s.saved); err != nil {
		return fmt.Errorf("the stored position of table %s is damaged: %w", s.Use.Spec.Name, err)
	}
	return nil
}

func (s *stored) startSequence(from source.Position) {
	s.sequence = s.rows.intake.NewSequence(from, s.Use.Spec.Key)
}

func (s *stored) view() table.View { return s.compilation.view() }

func (s *stored) records() *intake.Intake { return s.rows.intake }

func (s *stored) shape(limit int64) (*shape.Shape, error) {
	columns := new(shape.Shape)
	if header := s.header.Load(); header != nil {
		columns = header.Clone()
	}
	for row, err := range s.table.Rows() {
		if err != nil {
			return nil, err
		}
		columns.Observe(row.JSON)
		limit--
		if limit == 0 {
			break
		}
	}
	return columns, nil
}

func (s *stored) hasColumn(column string) (bool, error) {
	if header := s.header.Load(); header != nil && header.Closed {
		if lack := header.Lacks(shape.PathOf(column)); lack == nil || lack.Fixed {
			return lack == nil, nil
		}
	}
	path := event.ParsePath(column)
	empty := true
	for row, err := range s.table.Rows() {
		if err != nil || path.In(row.JSON) != nil {
			return true, err
		}
		empty = false
	}
	return empty, nil
}

func (s *stored) report(figures *report.Table) {
	stats := s.table.Stats()
	figures.Rows, figures.Bytes, figures.OnDisk = stats.Rows, stats.Bytes, stats.OnDisk
	if hasOwnTimes(s.Use.Spec) || s.Use.Spec.Versioned {
		figures.Versions = stats.Versions
	}
	figures.Repeats = s.repeats.Load()
	figures.Skipped = s.skipped.Load()
	figures.Reloads = s.reloads.Load()
	figures.Refused = s.refused.Load()
}

// checkHeader fails if the source fixes its columns and the key is not among them.
func (s *stored) checkHeader(chunk *source.Chunk) error {
	for _, warning := range chunk.Warnings {
		s.Warner.Warnf(warning.Topic, "%s", warning.Message)
	}
	if chunk.Columns == nil {
		return nil
	}
	header := s.rows.intake.SeeColumns(chunk.Columns)
	for _, column := range s.Use.Spec.Key {
		if lack := header.Lacks(shape.PathOf(column)); lack != nil && lack.Fixed {
			return &config.SettingError{Setting: "key", Err: errors.New(lack.In(chunk.Start.Origin))}
		}
	}
	s.header.Store(header)
	return nil
}

// keyCheck tells a key column that is not there from rows that happen to lack a key.
type keyCheck struct {
	keyed, keyless int64
	first          event.Place
	columns        shape.Shape
}

func (k *keyCheck) add(job *rowJob) {
	k.keyed += int64(len(job.rows))
	for i := range job.changes {
		if c := &job.changes[i]; c.row.Key != nil || c.partial {
			k.keyed++
		}
	}
	for _, e := range job.keyless {
		k.keyless++
		if k.keyless == 1 {
			k.first = e.Place
		}
		if k.keyless <= rowsSampled {
			k.columns.Observe(e.JSON())
		}
	}
}

func (s *stored) judge(k *keyCheck) error {
	if k.keyless == 0 {
		return nil
	}
	for _, column := range s.Use.Spec.Key {
		lack := k.columns.Lacks(shape.PathOf(column))
		if lack != nil && k.keyed == 0 && len(k.columns.Names()) > 0 {
			return &config.SettingError{Setting: "key", Err: errors.New(lack.In(k.first.Origin) + lack.FormatAdvice(&s.Use.Spec.Source))}
		}
	}
	s.warnKeyless(k.first)
	return nil
}

func (s *stored) warnKeyless(place event.Place) {
	s.Warner.Warnf("keyless "+s.Use.Spec.Name, "%s: this row of table %s has no key; such rows are skipped", place, s.Use.Spec.Name)
}
