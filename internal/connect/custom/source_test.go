package custom_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/custom"
	"example.com/garnish/internal/data/source"
)

// shards is a finite source whose records hold only a time. A reader gives two at once.
type shards struct {
	times        map[string][]int
	failures     []error // what the next reads return; nil is no failure
	acknowledged []string
}

func newShards() *shards {
	return &shards{times: map[string][]int{"a": {1, 4, 5, 9}, "b&=": {2, 3, 8}, "c": {6, 7}, "empty": nil}}
}

func (s *shards) Partitions(context.Context) ([]string, error) {
	return slices.Collect(maps.Keys(s.times)), nil
}

func (s *shards) Open(_ context.Context, name string, after []byte) (connector.Reader, error) {
	next, _ := strconv.Atoi(strings.TrimPrefix(string(after), "\xff"))
	return &shardReader{shards: s, name: name, next: next}, nil
}

type shardReader struct {
	*shards
	name string
	next int
}

func (r *shardReader) Read(context.Context) ([]connector.Record, error) {
	var failure error
	if len(r.failures) > 0 {
		failure = r.failures[0]
		r.failures = r.failures[1:]
	}
	var records []connector.Record
	for range 2 {
		if r.next == len(r.times[r.name]) && failure == nil {
			return records, io.EOF
		}
		if r.next < len(r.times[r.name]) {
			text := fmt.Appendf(nil, "{\n\"t\": %d}", r.times[r.name][r.next])
			r.next++
			records = append(records, connector.Record{JSON: text, Position: fmt.Appendf(nil, "\xff%d", r.next)})
		}
	}
	return records, failure
}

func (r *shardReader) Acknowledge(_ context.Context, position []byte) error {
	r.acknowledged = append(r.acknowledged, r.name+string(position[1:]))
	return nil
}

func (*shardReader) Close() error { return nil }

func resolve(t *testing.T, of connector.Source, settings config.Source) *config.Source {
	t.Helper()
	loader := config.Loader{Connectors: connector.Registry{Sources: connector.Sources{settings.Use: connector.Fixed(of)}}}
	p, err := loader.Resolve(config.Pipeline{Inputs: []config.Input{{Name: "in", Source: settings}}})
	if err != nil {
		t.Fatal(err)
	}
	return &p.Inputs[0].Source
}

func newInput(t *testing.T, of connector.Source, settings config.Source) *custom.Source {
	t.Helper()
	resolved := resolve(t, of, settings)
	return custom.NewInput("in", custom.Registered(resolved), resolved, wait.Forever, slog.New(slog.DiscardHandler))
}

func newTable(t *testing.T, of connector.Source, settings config.Source) *custom.Source {
	t.Helper()
	resolved := resolve(t, of, settings)
	return custom.NewTable("in", custom.Registered(resolved), resolved)
}

// openFirst opens partition a of an input.
func openFirst(t *testing.T, s *shards) source.Reader {
	t.Helper()
	lister := open(t.Context(), t, newInput(t, s, byTime), source.Position{}).(source.Lister)
	return open(t.Context(), t, lister.TakePartitions()[0].Source, source.Position{})
}

var byTime = config.Source{Use: "shards", Time: "t", TimeFormat: "unix"}

// drain returns the records' times, end to end, and the position after each.
func drain(ctx context.Context, reader source.Reader) (times string, after []source.Position, err error) {
	for chunk := (source.Chunk{Size: 40}); ; {
		if err := reader.Read(ctx, &chunk); err != nil {
			return times, after, err
		}
		for i, record := range chunk.Records {
			times += strings.Trim(string(record.JSON), `{"t:}`)
			after = append(after, chunk.After(i))
		}
	}
}

func open(ctx context.Context, t *testing.T, input source.Source, from source.Position) source.Reader {
	t.Helper()
	reader, err := input.Open(ctx, from)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	return reader
}

func TestPartitionsMergeAlikeFromEveryPosition(t *testing.T) {
	for want, settings := range map[string]config.Source{"123456789": byTime, "126453798": {Use: "shards"}} {
		input := newTable(t, newShards(), settings)
		all, positions, err := drain(t.Context(), open(t.Context(), t, input, source.Position{}))
		if all != want || !errors.Is(err, io.EOF) {
			t.Fatalf("got %s, %v; want %s", all, err, want)
		}
		for i, from := range positions {
			rest, _, _ := drain(t.Context(), open(t.Context(), t, input, from))
			if rest != want[i+1:] {
				t.Errorf("after %s came %s", want[:i+1], rest)
			}
		}
	}
}

func TestAnOutageLosesAndDoublesNothing(t *testing.T) {
	outage := &connector.OutageError{Err: io.EOF}
	for reads := range 3 {
		synctest.Test(t, func(t *testing.T) {
			s := newShards()
			s.failures = append(make([]error, reads), outage, outage)
			got, _, err := drain(t.Context(), openFirst(t, s))
			if got != "1459" || !errors.Is(err, io.EOF) {
				t.Errorf("with an outage after %d reads: got %s, %v", reads, got, err)
			}
		})
	}
}

func TestASourcesFailureIsNeitherTheEndNorAStop(t *testing.T) {
	for _, failure := range []error{fmt.Errorf("socket: %w", io.EOF), context.Canceled, connector.ErrCaughtUp} {
		s := newShards()
		s.failures = []error{failure}
		_, _, err := drain(t.Context(), openFirst(t, s))
		if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || !strings.HasPrefix(err.Error(), "in, partition a: ") {
			t.Errorf("%v became %v", failure, err)
		}
	}
}

func TestOnlyWhatIsCommittedIsAcknowledged(t *testing.T) {
	s := newShards()
	reader := openFirst(t, s)
	_, positions, _ := drain(t.Context(), reader)
	reader.(source.Acknowledger).Acknowledge(positions[1])
	if err := reader.Close(); err != nil || !slices.Equal(s.acknowledged, []string{"a2"}) {
		t.Errorf("acknowledged %q, %v", s.acknowledged, err)
	}
}

func TestAnotherSourcesPositionIsRefused(t *testing.T) {
	_, positions, _ := drain(t.Context(), openFirst(t, newShards()))
	_, err := newInput(t, newShards(), config.Source{Use: "other"}).Open(t.Context(), positions[0])
	if !errors.Is(err, source.ErrReplaced) {
		t.Errorf("the error is %v", err)
	}
}

func TestAStopDeliversAllThatWasTakenFromAChannel(t *testing.T) {
	const sent = 300
	events := make(chan map[string]int, sent)
	for range sent {
		events <- map[string]int{"t": 1}
	}
	ctx, stop := context.WithCancel(t.Context())
	reader := open(ctx, t, newInput(t, connector.FromChannel(events), config.Source{Use: "events"}), source.Position{})
	first := source.Chunk{Size: 1}
	if err := reader.Read(ctx, &first); err != nil {
		t.Fatal(err)
	}
	stop()
	rest, _, err := drain(ctx, reader)
	if len(events) == 0 || len(first.Records)+len(rest)+len(events) != sent || !errors.Is(err, context.Canceled) {
		t.Errorf("%d and %d were delivered, and %d are left; %v", len(first.Records), len(rest), len(events), err)
	}
}
