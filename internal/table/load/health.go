package load

import (
	"context"
	"errors"
	"sync/atomic"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/table"
)

// progress is how far a table has come with its latest reader.
type progress struct {
	records atomic.Int64
	sized   atomic.Pointer[source.Sized]
}

// begin starts the count of a snapshot afresh. That of a log goes on.
func (p *progress) begin(reader source.Reader) {
	if _, isLog := reader.(source.Log); isLog {
		return
	}
	p.records.Store(0)
	if sized, ok := reader.(source.Sized); ok {
		p.sized.Store(&sized)
	}
}

// progressive is a loader that reads its source record by record.
type progressive interface {
	reportProgress(health *report.TableHealth)
}

func (s *stored) reportProgress(health *report.TableHealth) {
	health.ReadRecords = s.progress.records.Load()
	if sized := s.progress.sized.Load(); sized != nil {
		health.ReadBytes, health.TotalBytes = (*sized).Progress()
	}
}

// Health may be called at any time, also while the table loads.
func (f *Feed) Health() report.TableHealth {
	health := report.TableHealth{Table: report.Table{Name: f.use.Spec.Name}}
	f.loader.report(&health.Table)
	if loader, ok := f.loader.(progressive); ok {
		loader.reportProgress(&health)
	}
	if current := f.CurrentAsOf(); current != event.MinTime {
		health.Loaded = true
		health.CurrentAsOf = current.Std()
		health.Version = 1 + health.Reloads
	}
	if f.isLog {
		health.Version = health.ReadRecords
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.fault != nil && !errors.Is(f.fault, source.ErrUnsettled) {
		health.Fault = f.fault.Error()
	}
	return health
}

// View returns the table as it is now.
func (f *Feed) View() table.View { return f.loader.view() }

// Reload brings the next probe forward as far as the cadence allows, and returns
// what came of it, or ctx's error. The table must be followed.
func (f *Feed) Reload(ctx context.Context) error {
	var outcome error
	asked := now()
	if err := f.hurryUntil(ctx, func(attempted event.Time, fault error) bool {
		outcome = fault
		return attempted >= asked && !errors.Is(fault, source.ErrUnsettled)
	}); err != nil {
		return err
	}
	return outcome
}
