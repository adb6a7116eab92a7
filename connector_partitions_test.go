package garnish_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/testkit"
)

// shards is a live source whose partitions are feeds.
type shards struct {
	mu     sync.Mutex
	feeds  map[string]*feed
	closed string // this one ends where the others catch up
}

func (p *program) addShards() *shards {
	s := &shards{feeds: map[string]*feed{}}
	p.loader.Connectors.Sources["shards"] = connector.Fixed[connector.Source](s)
	return s
}

func (s *shards) feed(name string) *feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.feeds[name] == nil {
		s.feeds[name] = new(feed)
	}
	return s.feeds[name]
}

func (*shards) PollInterval() time.Duration { return time.Millisecond }

func (s *shards) Partitions(context.Context) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.feeds)), nil
}

func (s *shards) Open(ctx context.Context, name string, after []byte) (connector.Reader, error) {
	reader, err := s.feed(name).Open(ctx, name, after)
	if name == s.closed {
		return closingReader{reader}, err
	}
	return reader, err
}

type closingReader struct{ connector.Reader }

func (r closingReader) Read(ctx context.Context) ([]connector.Record, error) {
	records, err := r.Reader.Read(ctx)
	if errors.Is(err, connector.ErrCaughtUp) {
		return records, io.EOF
	}
	return records, err
}

func (f *feed) isCommittedUpTo(count int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.acknowledged == positionAfter(count)
}

func minutes(numbers ...int) (records []string) {
	for _, minute := range numbers {
		records = append(records, fmt.Sprintf(`{"k":1,"t":%d}`, 1_700_000_040+60*minute))
	}
	return records
}

func TestAPartitionThatLagsHoldsTheWatermarkBack(t *testing.T) {
	p := newProgram(t)
	s := p.addShards()
	ahead, behind := s.feed("ahead"), s.feed("behind")
	ahead.add(minutes(0, 1, 10)...)
	p.start(`
inputs: {in: {use: shards, time: t, time_format: unix, lateness: 0s, idle: 1h}}
steps: [window: {key: k, tumble: 1m, compute: {c: {fn: count}}}]
outputs: {out: {use: vault}}`)
	testkit.Eventually(t, "the commit of the first partition", func() bool { return ahead.isCommittedUpTo(3) })
	behind.add(minutes(0, 1, 10)...)
	testkit.Eventually(t, "two windows", func() bool { return len(p.vault.events()) >= 2 })
	for _, window := range p.vault.events() {
		if !strings.Contains(window, `"c":2`) {
			t.Errorf("the window %s lacks an event", window)
		}
	}
}

func TestPartitionsThatAppearLaterAreRead(t *testing.T) {
	for _, durable := range []bool{true, false} {
		p := newProgram(t)
		s := p.addShards()
		s.closed = "parent"
		if !durable {
			p.state = ""
			p.loader.Connectors.Sources["shards"] = connector.Fixed[connector.Source](ephemeralShards{s})
		}
		stop := p.start("inputs: {in: {use: shards}}\noutputs: {out: {use: vault}}")
		var want []string
		for i, name := range []string{"parent", "child", "\xff /:"} {
			want = append(want, fmt.Sprintf(`{"n":%d}`, i))
			s.mu.Lock()
			s.feeds[name] = &feed{records: want[i : i+1 : i+1]}
			s.mu.Unlock()
			testkit.Eventually(t, "the event of "+name, func() bool { return len(p.vault.events()) > i })
		}
		stop()
		sameEvents(t, p.vault.events(), want...)
	}
}

type ephemeralShards struct{ *shards }

func (ephemeralShards) Ephemeral() {}

func TestEachPartitionResumesThroughARenameUntilItIsReset(t *testing.T) {
	const text = "inputs: {%s: {use: %s, time: t, time_format: unix}}\noutputs: {out: {use: vault}}"
	p := newProgram(t)
	s := p.addShards()
	s.feed("a").add(minutes(0, 2)...)
	s.feed("\xff b").add(minutes(1)...)
	p.runToEnd(fmt.Sprintf(text, "in", "shards"))
	s.feed("\xff b").add(minutes(4)...)
	s.feed("c").add(minutes(3)...)
	p.runToEnd(fmt.Sprintf(text, "renamed", "shards"))
	all := minutes(0, 1, 2, 3, 4)
	sameEvents(t, p.vault.events(), all...)

	err := p.tryToEnd(fmt.Sprintf(text, "renamed", "events"))
	if !strings.Contains(fmt.Sprint(err), "--reset renamed") {
		t.Errorf("with another source, the error is %v", err)
	}

	options := p.options()
	options.UntilEnd = true
	options.Reset = []string{"renamed"}
	must(p.parse(fmt.Sprintf(text, "renamed", "shards")).Run(t.Context(), options))(t)
	sameEvents(t, p.vault.events(), slices.Concat(all, all)...)
}
