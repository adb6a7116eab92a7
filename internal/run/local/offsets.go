package local

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

const (
	reportPause   = time.Second
	reportTimeout = 3 * time.Second
)

// OffsetReporter copies committed positions to a consumer group, so that lag
// tools can see them. It is never read back, and a failure is only a warning.
type OffsetReporter struct {
	admin *kadm.Client
	group string
	log   *slog.Logger

	latest     atomic.Pointer[[]Offset]
	sent       *[]Offset
	warned     bool
	stop, done chan struct{}
}

// NewOffsetReporter starts reporting.
func NewOffsetReporter(admin *kadm.Client, group string, log *slog.Logger) *OffsetReporter {
	r := &OffsetReporter{admin: admin, group: group, log: log, stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		for {
			select {
			case <-time.After(reportPause):
				r.send()
			case <-r.stop:
				r.send()
				return
			}
		}
	}()
	return r
}

// Report is a Config.Committed.
func (r *OffsetReporter) Report(offsets []Offset) { r.latest.Store(&offsets) }

func (r *OffsetReporter) send() {
	latest := r.latest.Load()
	if latest == r.sent {
		return
	}
	var offsets kadm.Offsets
	for _, offset := range *latest {
		offsets.AddOffset(offset.Topic, offset.Partition, offset.Next, -1)
	}
	ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
	defer cancel()
	if err := r.admin.CommitAllOffsets(ctx, r.group, offsets); err == nil {
		r.sent = latest
	} else if !r.warned {
		r.warned = true
		r.log.Warn(fmt.Sprintf("group %s did not take the offsets, so lag tools may be behind; the run does not depend on them", r.group), "cause", err)
	}
}

// Close reports the last positions.
func (r *OffsetReporter) Close() error {
	close(r.stop)
	<-r.done
	return nil
}
