// Package lake writes the outputs whose files must be whole before anyone reads them:
// a [Series] of files on disk or in S3, and a [Single] Parquet file.
//
//	shipment -- scatter, on all cores --> pieces in a temporary file -- assemble --> drafts
//	drafts -- the ledger's record --> decided -- publish --> files
package lake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/partition"
	"example.com/garnish/internal/format/inferred"
)

const (
	maxGatheredBytes = 1 << 30
	// maxOpenFiles is how many files a shipment works on at once. Most of them wait for a disk or a server.
	maxOpenFiles = 16
)

// Options are what a [Series] is made of.
type Options struct {
	Pattern *partition.Pattern
	Store   Store
	Format  Format
	// Every and Size say when files are due, and about how large they may be.
	Every time.Duration
	Size  int64
	// Inputs describes what the run reads. It is nil if the events can only be new.
	Inputs func() Inputs
	Log    *slog.Logger
}

// Series is a destination that writes each shipment as new files, one or more for each partition.
type Series struct {
	Options
	converter *converter
	ledger    ledger
	inputs    Inputs // set by Begin
	durable   bool   // the run has state
	enrolled  atomic.Bool

	mu          sync.Mutex
	jsonPerByte float64         // of a shipment, for each byte of its largest partition
	tidy        map[string]bool // the senders that have left no drafts, as far as this process knows
}

// NewSeries touches no file.
func NewSeries(options Options) *Series {
	return &Series{
		Options:     options,
		converter:   newConverter(options.Format, options.Pattern, options.Size),
		ledger:      newLedger(options.Store, options.Pattern),
		jsonPerByte: options.Format.usualRatio(),
		tidy:        map[string]bool{},
	}
}

// Probe implements connector.Prober.
func (s *Series) Probe(ctx context.Context) error { return s.Store.probe(ctx) }

// Gather implements connector.Gatherer. It aims a little low, so that a partition rarely needs a second, small file.
func (s *Series) Gather() (wait time.Duration, bytes int64) {
	const aim = 0.9
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Every, int64(min(aim*s.jsonPerByte*float64(s.Size)+1, maxGatheredBytes))
}

// Deliver implements connector.Destination.
func (s *Series) Deliver(ctx context.Context, shipment connector.Shipment) error {
	id := idOf(shipment)
	wasTidy := s.setTidy(id, false)
	hadOutage := watchRetries(&shipment)
	decided, err := s.ledger.find(ctx, id)
	switch {
	case err != nil:
	case decided == nil:
		decided, err = s.write(ctx, id, shipment)
	case decided.Refuses:
		err = s.converter.refuse(shipment, decided.Header)
	}
	if errors.Is(err, errOvertaken) {
		s.sweep(ctx, id)
		return nil
	}
	if err != nil {
		return err
	}
	if err := s.publish(ctx, shipment, decided); err != nil {
		return err
	}
	if err := s.replace(ctx, decided.Replaces); err != nil {
		return err
	}
	if err := s.ledger.finish(ctx, id, decided); err != nil {
		return err
	}
	if !wasTidy || !decided.isOurs || hadOutage.Load() {
		s.sweep(ctx, id)
	}
	s.setTidy(id, true)
	s.enrolled.Store(true)
	return nil
}

// watchRetries notes whether some part of a delivery fails, and so may leave a draft behind.
func watchRetries(shipment *connector.Shipment) *atomic.Bool {
	failed := new(atomic.Bool)
	retry := shipment.Retry
	shipment.Retry = func(ctx context.Context, try func() error) error {
		return retry(ctx, func() error {
			err := try()
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	return failed
}

func (s *Series) setTidy(id shipmentID, tidy bool) (was bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was = s.tidy[id.sender]
	s.tidy[id.sender] = tidy
	return was
}

// write makes drafts of a shipment. It returns the record that stands, which is
// another's if that came first.
func (s *Series) write(ctx context.Context, id shipmentID, shipment connector.Shipment) (*record, error) {
	earlier, err := s.enrol(ctx, id)
	if err != nil {
		return nil, err
	}
	schema := new(inferred.Schema)
	if s.Format.hasSchema() && !earlier.areAllRepeated() {
		schema, err = s.ledger.schema(ctx)
		if err != nil {
			return nil, err
		}
	}
	known := string(schema.Encode())
	proposed := &record{}
	err = s.converter.convert(ctx, shipment, schema, nil, func(c *conversion) (err error) {
		proposed.Refuses, proposed.Header = c.refuses, c.vettedHeader
		proposed.Replaces, err = s.judge(ctx, earlier, c)
		if err == nil {
			proposed.Drafts, err = s.draft(ctx, shipment, c)
		}
		return err
	})
	if err == nil && proposed.Refuses {
		err = s.converter.refuse(shipment, proposed.Header)
	}
	if err == nil && string(schema.Encode()) != known {
		err = shipment.Retry(ctx, func() error { return s.ledger.saveSchema(ctx, schema) })
	}
	if err != nil {
		s.discard(ctx, proposed.Drafts)
		return nil, err
	}
	var decided *record
	err = shipment.Retry(ctx, func() (err error) {
		decided, err = s.ledger.decide(ctx, id, proposed)
		return err
	})
	return decided, err
}

// publish shows the files of a record. A draft that is gone has been published already.
func (s *Series) publish(ctx context.Context, shipment connector.Shipment, decided *record) error {
	err := inParallel(ctx, decided.Drafts, func(ctx context.Context, _ int, d draft) error {
		return shipment.Retry(ctx, func() error { return s.Store.publish(ctx, d, time.Since(decided.Written)) })
	})
	if errors.Is(err, errExpired) {
		return fmt.Errorf("%w; remove the files with that name's time and sender, and %s%s, and the next run writes them all again",
			err, s.Pattern.Root, decided.name)
	}
	if err != nil {
		return err
	}
	return s.Store.settle(ctx, decided.Drafts)
}

// discard leaves what it cannot remove to a later sweep.
func (s *Series) discard(ctx context.Context, drafts []draft) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_ = inParallel(ctx, drafts, func(ctx context.Context, _ int, d draft) error { return s.Store.discard(ctx, d) })
}

// sweep removes the drafts that crashes and zombies have left of a finished shipment
// and those before it, and the drafts of runs that died long ago and cannot be resumed.
func (s *Series) sweep(ctx context.Context, finished shipmentID) {
	const abandonedAfter = 7 * 24 * time.Hour
	s.sweepDrafts(ctx, func(of shipmentID) bool {
		if of.sender == finished.sender {
			return of.sequence <= finished.sequence
		}
		return !of.isResumable() && time.UnixMicro(finished.sequence).Sub(time.UnixMicro(of.sequence)) > abandonedAfter
	})
}

// sweepDrafts only warns of a failure, as nobody sees what is left.
func (s *Series) sweepDrafts(ctx context.Context, isDead func(shipmentID) bool) {
	if err := s.Store.sweep(ctx, isDead); err != nil && ctx.Err() == nil {
		s.Log.Warn("unfinished files of earlier runs could not be removed", "error", err)
	}
}

func inParallel[T any](ctx context.Context, items []T, do func(ctx context.Context, number int, item T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(maxOpenFiles)
	for number, item := range items {
		if running.Err() != nil {
			break
		}
		group.Go(func() error { return do(running, number, item) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
