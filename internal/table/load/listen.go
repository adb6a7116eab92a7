package load

import (
	"context"
	"errors"
	"time"

	"example.com/garnish/internal/data/source"
)

// listener is a loader whose source says when it has news, so that rows need not
// wait for a probe.
type listener interface {
	// listen waits for news until quiet ends, and applies them under ctx. It
	// returns errNoNews if there are none, or if only a probe can tell more.
	listen(ctx, quiet context.Context) error
}

var (
	errNoNews   = errors.New("no news")
	errProbeNow = errors.New("the source needs a probe")
)

// pause is rest, during which a listener applies what arrives. Its error is final.
func (f *Feed) pause(ctx context.Context, took time.Duration, failing bool, changed func()) (live bool, err error) {
	l, ok := f.loader.(listener)
	if !ok || !f.cadence.Pushed || failing {
		return f.rest(ctx, took, failing), nil
	}
	quiet, end := context.WithCancel(ctx)
	listened, due := make(chan error), f.due()
	go func() {
		var err error
		for err == nil && quiet.Err() == nil {
			before := f.loader.view()
			err = l.listen(ctx, quiet)
			if f.loader.view() != before {
				changed()
			}
			if err == nil && f.due() < due {
				err = errProbeNow // the rest may be too long for that
			}
		}
		if !errors.Is(err, errNoNews) {
			end()
		}
		listened <- err
	}()
	f.rest(quiet, took, failing)
	end()
	err = <-listened
	if errors.Is(err, errNoNews) || errors.Is(err, errProbeNow) || ctx.Err() != nil {
		err = nil
	}
	return ctx.Err() == nil, err
}

func (l *logTable) listen(ctx, quiet context.Context) error {
	waiter, ok := l.reader.(source.Waiter)
	if !ok {
		return errNoNews
	}
	if err := waiter.Wait(quiet); quiet.Err() != nil {
		return errNoNews
	} else if err != nil {
		return errProbeNow // which meets the same fault, and knows what to do
	}
	err := l.drain(ctx)
	if errors.Is(err, source.ErrReplaced) {
		return errProbeNow
	} else if err != nil {
		return err
	}
	if err := l.settle(); err != nil || l.saved.Ledger.isSettled() {
		return err
	}
	return errProbeNow // which alone shows that every partition has been read
}
