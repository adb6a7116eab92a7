package workload

import (
	"bytes"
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
	latencySamples = 200
	releaseTimeout = 2 * time.Minute
)

// w4Latency parks the backlog, starts Garnish live, and times single rows from their append until
// all their events are in the output.
func (s Setup) w4Latency(t *contest.Turn) error {
	if err := s.w4Park(t); err != nil {
		return err
	}
	cmd, err := s.garnish(t, w4Pipeline(s, t), s.limited(t, w4MemoryMiB)...)
	if err != nil {
		return err
	}
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	var exitErr error
	exited := make(chan struct{})
	go func() {
		exitErr = cmd.Wait()
		close(exited)
	}()
	latencies, err := s.sampleReleases(t, exited)
	_ = cmd.Process.Signal(os.Interrupt) // fails only if it has exited, which Wait reports
	<-exited
	if err := errors.Join(err, exitErr); err != nil {
		return err
	}
	slices.Sort(latencies)
	t.Note("%.0f rows sampled", float64(len(latencies)))
	t.Note("p50 %.1f ms", percentileMillis(latencies, 50))
	t.Note("p99 %.1f ms", percentileMillis(latencies, 99))
	t.Note("max %.1f ms", percentileMillis(latencies, 100))
	return noteCommits(t)
}

func percentileMillis(sorted []time.Duration, p int) float64 {
	return sorted[(len(sorted)*p+99)/100-1].Seconds() * 1000
}

func (s Setup) sampleReleases(t *contest.Turn, exited <-chan struct{}) ([]time.Duration, error) {
	table, err := openToAppend(w4Table(t))
	if err != nil {
		return nil, err
	}
	defer table.Close()
	output, err := os.OpenFile(t.OutputFile(), os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	defer output.Close()

	parked := make([]int, s.Data.Users)
	for n := range s.Data.Events {
		parked[s.Data.UserOf(n)]++
	}
	random := rand.New(rand.NewPCG(1, 1))
	ids := slices.DeleteFunc(random.Perm(len(parked)), func(id int) bool { return parked[id] == 0 })
	if len(ids) < 2 {
		return nil, errors.New("too few rows to sample; raise -scale")
	}
	var latencies []time.Duration
	for _, id := range ids[:min(len(ids), 1+latencySamples)] {
		// Random pauses keep the rows out of step with any polling or commit interval.
		time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
		row := s.Data.User(id)
		start := time.Now()
		if _, err := table.Write(row); err != nil {
			return nil, err
		}
		if err := awaitLines(output, parked[id], exited); err != nil {
			return nil, fmt.Errorf("user %d: %w", id, err)
		}
		latencies = append(latencies, time.Since(start))
	}
	return latencies[1:], nil // the first row waits for Garnish to start
}

// awaitLines reads a growing file until it has gained exactly that many lines.
func awaitLines(file *os.File, missing int, exited <-chan struct{}) error {
	timeout := time.After(releaseTimeout)
	for {
		gained, err := io.ReadAll(file)
		missing -= bytes.Count(gained, []byte{'\n'})
		switch {
		case err != nil || missing == 0:
			return err
		case missing < 0:
			return fmt.Errorf("%d events too many were released", -missing)
		}
		select {
		case <-exited:
			return errors.New("garnish exited")
		case <-timeout:
			return fmt.Errorf("%d events were not released within %v", missing, releaseTimeout)
		case <-time.After(500 * time.Microsecond):
		}
	}
}
