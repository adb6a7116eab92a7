// Package process runs commands and measures what they use. Only Linux is supported.
package process

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// Usage is what a whole process used.
type Usage struct {
	Wall, CPU time.Duration
	PeakMiB   float64
	// Stopping is how long it took to exit after a signal. Wall leaves that out.
	Stopping time.Duration
}

// Then returns the usage of two processes that ran one after the other.
func (u Usage) Then(next Usage) Usage {
	return Usage{Wall: u.Wall + next.Wall, CPU: u.CPU + next.CPU, PeakMiB: max(u.PeakMiB, next.PeakMiB)}
}

// Measure runs the command. If it fails, the error holds its standard error.
func Measure(cmd *exec.Cmd) (Usage, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := forgetOwnPeak(); err != nil {
		return Usage{}, fmt.Errorf("measuring memory: %w", err)
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return Usage{}, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &stderr)
	}
	state := cmd.ProcessState
	return Usage{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), PeakMiB: peakMiB(state)}, nil
}

// MeasureDuring runs a command that has no end of its own until watch returns, and then sends it the
// signal. If the command exits before that, the context of watch ends. A Stderr that is set is written too.
func MeasureDuring(ctx context.Context, cmd *exec.Cmd, stop os.Signal, watch func(context.Context) error) (Usage, error) {
	var stderr bytes.Buffer
	cmd.Stderr = io.MultiWriter(&stderr, cmp.Or(cmd.Stderr, io.Discard))
	if err := forgetOwnPeak(); err != nil {
		return Usage{}, fmt.Errorf("measuring memory: %w", err)
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return Usage{}, err
	}
	running, exited := context.WithCancelCause(ctx)
	var waiter sync.WaitGroup
	waiter.Go(func() {
		_ = cmd.Wait() // the state says more
		exited(fmt.Errorf("ended early (%v)", cmd.ProcessState))
	})
	err := watch(running)
	wall := time.Since(start)
	err = cmp.Or(context.Cause(running), err)
	_ = cmd.Process.Signal(stop) // fails only if it has exited
	waiter.Wait()
	if err != nil {
		return Usage{}, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, &stderr)
	}
	state := cmd.ProcessState
	return Usage{wall, state.UserTime() + state.SystemTime(), peakMiB(state), time.Since(start) - wall}, nil
}

// Output runs the command and returns all that it printed, trimmed.
func Output(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(bytes.TrimSpace(output)), nil
}
