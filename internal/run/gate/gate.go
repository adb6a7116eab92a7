// Package gate holds a task's input back for the sake of its tables and its wait
// buffers, in the same way on every runner.
package gate

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/load"
	"example.com/garnish/internal/task"
)

const (
	complaintPeriod = time.Minute
	drainPoll       = time.Millisecond
)

// Gate stands between whoever reads a task's jobs and whoever finishes them.
// Observe, Finished, Parked and Hurry may be called at any time, and the other
// methods only by the reader.
type Gate struct {
	Tables load.Set
	// Live says that the tables are being followed.
	Live bool
	// Input is what messages call the input.
	Input string
	Log   *slog.Logger

	full     atomic.Bool
	parked   atomic.Int64
	inFlight atomic.Int64 // jobs admitted and not finished

	awaited    event.Time
	complaint  string
	complained time.Time
}

// Observe notes how a task stands once it has opened or advanced.
func (g *Gate) Observe(t *task.Task) {
	g.full.Store(t.Full())
	g.parked.Store(t.Counts().Parked)
}

// Parked returns how many events were waiting at the last Observe.
func (g *Gate) Parked() int64 { return g.parked.Load() }

// Hurry is a task.Config.Hurry.
func (g *Gate) Hurry(table int) { g.Tables[table].Hurry() }

// Paused reports whether input must wait, and logs why.
func (g *Gate) Paused() bool {
	why := ""
	if g.full.Load() {
		why = "a wait buffer is full (max_bytes); it drains as rows arrive and deadlines pass"
	} else if table := g.Tables.Stale(); table != "" && g.Live {
		why = fmt.Sprintf("table %s has had no good load within its max_stale", table)
	}
	if why != "" && (why != g.complaint || time.Since(g.complained) > complaintPeriod) {
		g.Log.Warn(g.Input + " is paused: " + why)
		g.complaint = why
		g.complained = time.Now()
	}
	return why != ""
}

// AwaitLogs keeps records that were written by a wall time from overtaking the
// rows that were written before them.
func (g *Gate) AwaitLogs(ctx context.Context, written event.Time) error {
	if written <= g.awaited {
		return nil
	}
	g.awaited = written
	return g.Tables.AwaitLogs(ctx, written)
}

// Admit gives a job the tables as they are now. Finished must follow.
func (g *Gate) Admit(job *task.Job) {
	g.Tables.Pin(job.Tables)
	g.inFlight.Add(1)
}

// Finished says that the task is through with a job.
func (g *Gate) Finished() { g.inFlight.Add(-1) }

// CatchUp gives the tables that events wait for one last look at their sources.
func (g *Gate) CatchUp(ctx context.Context) error {
	if !g.Live {
		return nil
	}
	// Jobs that are still in flight may yet park events.
	for g.inFlight.Load() > 0 && ctx.Err() == nil {
		time.Sleep(drainPoll)
	}
	if g.Parked() == 0 {
		return nil
	}
	return g.Tables.CatchUp(ctx)
}
