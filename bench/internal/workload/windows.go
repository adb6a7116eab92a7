package workload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

const sessionsMemoryMiB = 256

// windows counts each user's events by the hour, over W1's events. Most users have one event in an
// hour, so this is a test of making and closing windows.
var windows = Workload{
	OnDisk:  true,
	Data:    dataset.Spec{Events: 5_000_000, Users: 1_000_000, Products: 100_000, UnknownPercent: 1, UsersOnly: true},
	Results: countUserHours,
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		contestants := []contest.Contestant{
			{Name: "garnish", Run: s.hourlyGarnish},
			{Name: "flink", Role: contest.Peer, Run: func(t *contest.Turn) error {
				return s.timeFlink(t, "HourlyCount", s.events(), s.users().KeyPath, stateDir(t), rocksDBMemory)
			}},
		}
		return contestants, []contest.Probe{{Name: "sessions", OnRequest: true, Run: s.openSessions}}
	},
}

func countUserHours(data dataset.Spec) (count int) {
	lastHour := map[int]time.Time{}
	for n := range data.Events {
		if user, hour := data.UserOf(n), dataset.TimeOf(n).Truncate(time.Hour); !lastHour[user].Equal(hour) {
			lastHour[user] = hour
			count++
		}
	}
	return count
}

func windowPipeline(t *contest.Turn, events, lateness, window string) string {
	return fmt.Sprintf(`inputs:
  events: {file: %q, time: ts, lateness: %s}
steps:
  - window: {%s, compute: {n: {fn: count}}}
outputs:
  counts: {file: %q}
`, events, lateness, window, t.OutputFile())
}

func (s Setup) hourlyGarnish(t *contest.Turn) error {
	pipeline := windowPipeline(t, s.events(), "0s", "tumble: 1h, key: "+s.users().KeyPath)
	return s.timeGarnish(t, pipeline, "--state", stateDir(t))
}

// openSessions gives each event a session of its own, and none closes before the input ends.
func (s Setup) openSessions(t *contest.Turn) error {
	cmd, err := s.garnish(t, windowPipeline(t, s.events(), "0s", "session: 24h, key: id"), s.limited(t, sessionsMemoryMiB)...)
	if err != nil {
		return err
	}
	usage, err := process.Measure(cmd)
	if err != nil {
		return err
	}
	t.Note("%.0f sessions open at once", float64(s.Data.Events))
	t.Note("opened and closed in %.1f s", usage.Wall.Seconds())
	t.Note(fmt.Sprintf("peak %%.0f MiB under a limit of %d", s.scaled(sessionsMemoryMiB)), usage.PeakMiB)
	return errors.Join(noteCommits(t), t.ExpectLines(s.Data.Events))
}
