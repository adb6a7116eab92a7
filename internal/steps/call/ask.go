package call

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
)

// The reasons in _miss.
const (
	timedOut    = "timeout"
	unavailable = "unavailable"
	refused     = "refused"
	badReply    = "bad_reply"
)

// answer is a JSON value on one line, or else an error and its reason.
type answer struct {
	value  []byte
	err    error
	reason string
}

// askAll returns an answer for each body. Its error ends the run.
func (s *Step) askAll(ctx context.Context, bodies [][]byte) ([]answer, error) {
	answers := make([]answer, len(bodies))
	size := max(s.settings.Batch, 1)
	requests, ctx := errgroup.WithContext(ctx)
	for first := 0; first < len(bodies); first += size {
		end := min(first+size, len(bodies))
		select {
		case s.slots <- struct{}{}:
		case <-ctx.Done():
			if err := requests.Wait(); err != nil {
				return nil, err
			}
			return nil, ctx.Err()
		}
		requests.Go(func() error {
			defer func() { <-s.slots }()
			return s.ask(ctx, bodies[first:end], answers[first:end])
		})
	}
	return answers, requests.Wait()
}

// ask fills in the answers of one request. It halves a batch that is refused or whose reply is
// not JSON, as when one score is NaN, so that an event does not fail for its neighbours.
func (s *Step) ask(ctx context.Context, bodies [][]byte, answers []answer) error {
	reply, err := s.request(ctx, bodies)
	if err == nil {
		reply, err = compact(reply)
	}
	_, isRefusal := errors.AsType[*connector.KeyError](err)
	_, isOutage := errors.AsType[*connector.OutageError](err)
	switch {
	case err == nil:
		if err := s.read(reply, answers); err != nil {
			failAll(answers, err, badReply)
		}
	case (isRefusal || errors.Is(err, errNotJSON)) && len(bodies) > 1:
		half := len(bodies) / 2
		if err := s.ask(ctx, bodies[:half], answers[:half]); err != nil {
			return err
		}
		return s.ask(ctx, bodies[half:], answers[half:])
	case errors.Is(err, errNotJSON):
		failAll(answers, err, badReply)
	case isRefusal:
		failAll(answers, err, refused)
	case !isOutage || s.retries || s.env.Services.IsTrial():
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		failAll(answers, err, timedOut)
	default:
		failAll(answers, err, unavailable)
	}
	return nil
}

func failAll(answers []answer, err error, reason string) {
	for i := range answers {
		answers[i] = answer{err: err, reason: reason}
	}
}

func (s *Step) request(ctx context.Context, bodies [][]byte) (reply []byte, err error) {
	body := bodies[0]
	if s.settings.Batch > 0 {
		body = slices.Concat([]byte("["), bytes.Join(bodies, []byte(",")), []byte("]"))
	}
	if !s.retries {
		return s.Ask(ctx, body)
	}
	err = s.env.Services.Retry.Do(ctx, s.env.Services.Log, s.name, func() (err error) {
		reply, err = s.Ask(ctx, body)
		return err
	})
	return reply, err
}

var errNotJSON = errors.New("the reply is not JSON")

// compact returns a reply on one line. It takes an empty one for null.
func compact(reply []byte) ([]byte, error) {
	reply = bytes.TrimSpace(bytes.TrimPrefix(reply, []byte("\uFEFF")))
	if len(reply) == 0 {
		reply = event.Null
	}
	var line bytes.Buffer
	if event.Validate(reply) != nil || json.Compact(&line, reply) != nil {
		return nil, errNotJSON
	}
	return line.Bytes(), nil
}

func (s *Step) read(reply []byte, answers []answer) error {
	if s.settings.Batch == 0 {
		answers[0].value = reply
		return nil
	}
	if reply[0] != '[' {
		return fmt.Errorf("with batch the reply must be an array, and it is %s", event.KindOf(reply))
	}
	values := slices.Collect(event.Elements(reply))
	if len(values) != len(answers) {
		return fmt.Errorf("the reply has %d values for a batch of %d", len(values), len(answers))
	}
	for i, value := range values {
		answers[i].value = value
	}
	return nil
}
