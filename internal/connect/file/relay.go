package file

import (
	"context"
	"errors"
	"io"
)

// interruptible returns an openStored whose pipes fail, and keep no one waiting,
// once interrupt has been called.
func (s *Source) interruptible() (open func(path string) (io.ReadCloser, error), interrupt func()) {
	ctx, interrupt := context.WithCancel(context.Background())
	return func(path string) (io.ReadCloser, error) {
		if !readsOnce(path) {
			return s.openStored(path)
		}
		return relay(ctx, func() (io.ReadCloser, error) { return s.openStored(path) }), nil
	}, interrupt
}

// relay reads a pipe on a goroutine of its own, since neither opening nor reading
// one can be interrupted on every system. Once ctx has ended, reads fail with its
// error; the goroutine ends when the call that it is in returns.
func relay(ctx context.Context, open func() (io.ReadCloser, error)) io.ReadCloser {
	r, w := io.Pipe()
	unwatch := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer unwatch()
		pipe, err := open()
		if err != nil {
			w.CloseWithError(errors.Unwrap(err)) // the reader of the text names the origin again
			return
		}
		defer pipe.Close()
		_, err = io.Copy(w, pipe)
		w.CloseWithError(err)
	}()
	return r
}
