package workload

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"example.com/garnish/bench/internal/contest"
)

const (
	w6ChangeCount = 50
	w6Burst       = 20 // events that are sent together, about every millisecond
	w6CalmTime    = 3 * time.Second
)

// conversation sends events through a live Garnish, one burst at a time.
type conversation struct {
	setup   Setup
	in      io.Writer
	out     *bufio.Reader
	sent    int
	longest time.Duration // that a burst took to come back
}

// w6Changes changes one rule of the thousand again and again while events flow. Each version names
// a field that no rule has named before, which is the costliest change there is.
func (s Setup) w6Changes(ctx context.Context, t *contest.Turn) error {
	cmd, err := s.garnish(t, w6Pipeline("-", "follow: true", "-"))
	if err := errors.Join(err, s.w6Prepare(t)); err != nil {
		return err
	}
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c := &conversation{setup: s, in: in, out: bufio.NewReader(out)}
	return errors.Join(c.timeChanges(ctx, t), in.Close(), cmd.Wait())
}

func (c *conversation) timeChanges(ctx context.Context, t *contest.Turn) error {
	rules, err := openToAppend(w6RulesFile(t))
	if err != nil {
		return err
	}
	defer rules.Close()
	for _, span := range []time.Duration{time.Second, w6CalmTime} { // the first lets Garnish start
		c.longest = 0
		if err := c.talk(ctx, span, nil); err != nil {
			return err
		}
	}
	calm := c.longest
	random := rand.New(rand.NewPCG(1, 1))
	c.longest = 0
	var delays []time.Duration
	for version := range w6ChangeCount {
		// Random pauses keep the changes out of step with any polling.
		if err := c.talk(ctx, time.Duration(random.Int64N(int64(100*time.Millisecond))), nil); err != nil {
			return err
		}
		written := time.Now()
		if _, err := fmt.Fprintf(rules, `{"id":"r0000","when":"flag%d == null","set":{"version":"%[1]d"}}`+"\n", version); err != nil {
			return err
		}
		if err := c.talk(ctx, releaseTimeout, fmt.Appendf(nil, `"version":%d,`, version)); err != nil {
			return err
		}
		delays = append(delays, time.Since(written))
	}
	slices.Sort(delays)
	t.Note("of %.0f changes, from the write until an event shows it", w6ChangeCount)
	t.Note("p50 %.1f ms", percentileMillis(delays, 50))
	t.Note("max %.1f ms", percentileMillis(delays, 100))
	t.Note("longest wait of an event %.1f ms", c.longest.Seconds()*1000)
	t.Note("and %.1f ms with no changes", calm.Seconds()*1000)
	return nil
}

// talk goes on for a time or, if there is a sign, until an event has it.
func (c *conversation) talk(ctx context.Context, span time.Duration, sign []byte) error {
	for began := time.Now(); time.Since(began) < span && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if answer, err := c.exchange(); err != nil || sign != nil && bytes.Contains(answer, sign) {
			return err
		}
	}
	if sign != nil {
		return fmt.Errorf("no event had %s within %v", sign, span)
	}
	return ctx.Err()
}

// exchange returns the last event of a burst.
func (c *conversation) exchange() (last []byte, err error) {
	var burst []byte
	for range w6Burst {
		burst = append(burst, c.setup.Data.Event(c.sent)...)
		c.sent++
	}
	began := time.Now()
	_, err = c.in.Write(burst)
	for i := 0; i < w6Burst && err == nil; i++ {
		last, err = c.out.ReadSlice('\n')
	}
	c.longest = max(c.longest, time.Since(began))
	return last, err
}
