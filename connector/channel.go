package connector

import (
	"context"
	"fmt"
	"io"
	"time"
)

// maxValuesPerRead bounds what one Read takes from a channel or an iterator.
const maxValuesPerRead = 256

// FromChannel returns an [Ephemeral] source of the values that are sent on a channel,
// each encoded as encoding/json does. Send json.RawMessage for text that is JSON
// already. The input ends when the channel is closed.
//
// A sender waits while the pipeline is behind. Give the channel a buffer for speed.
// A clean stop processes every value that has been received, and leaves the rest in
// the channel. A crash loses those that had not been committed.
func FromChannel[T any](events <-chan T) Source { return channelSource[T](events) }

type channelSource[T any] <-chan T

func (channelSource[T]) PollInterval() time.Duration { return 0 }
func (channelSource[T]) Ephemeral()                  {}
func (channelSource[T]) Close() error                { return nil }

func (c channelSource[T]) Open(context.Context, string, []byte) (Reader, error) { return c, nil }

func (c channelSource[T]) Read(ctx context.Context) ([]Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var records []Record
	for len(records) < maxValuesPerRead {
		select {
		case value, open := <-c:
			if !open {
				return records, io.EOF
			}
			text, err := encode(value)
			records = append(records, Record{JSON: text, Err: err})
		default:
			return records, ErrCaughtUp
		}
	}
	return records, nil
}

// ToChannel returns a sink that sends each event on a channel, decoded as
// encoding/json does. Receive json.RawMessage for the text itself. An event that does
// not fit T ends the run. The channel is not closed; do that once the run has returned.
//
// The pipeline waits for the receiver, which must go on receiving until the run has
// returned. A channel cannot take part in a commit, so events are sent as soon as they
// are written, at least once: a run that resumes after a crash sends again those
// since the last commit. After a clean stop none is repeated.
func ToChannel[T any](results chan<- T) Sink { return channelSink[T](results) }

type channelSink[T any] chan<- T

func (c channelSink[T]) Recover(context.Context, Recovery) (Writer, error) { return c, nil }

func (channelSink[T]) Prepare(context.Context) ([]byte, error) { return nil, nil }
func (channelSink[T]) Commit(context.Context, []byte) error    { return nil }
func (channelSink[T]) Close() error                            { return nil }

func (c channelSink[T]) Write(ctx context.Context, events Batch) error {
	for text := range events.All() {
		var value T
		if err := decode(text, &value); err != nil {
			return fmt.Errorf("an event does not fit the channel's type: %w", err)
		}
		select {
		case c <- value:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
