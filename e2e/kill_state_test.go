package e2e

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

const largeStatePipeline = `
inputs:
  events: {file: events.jsonl, time: ts, time_format: unix_ms, lateness: 0s, late_limit: 2m}
steps:
  - dedupe: {key: id, within: 1m}
  - features: {key: user, compute: {n: {fn: count, over: 1m}}}
  - window: {key: visit, session: 1m, compute: {events: {fn: count}, most: {fn: max, of: features.n}}}
outputs:
  out: {file: out.jsonl}
`

// The kills fall among flushes, merges and cleanings of the log.
func TestKillsLeaveStateBeyondMemoryWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 1))
	events := lines(300_000, func(n int) string {
		id := n - random.IntN(20)/19*random.IntN(1000)
		return fmt.Sprintf(`{"id":%d,"ts":%d,"user":%d,"visit":%d}`+"\n", id, 1_700_000_000_000+n, random.IntN(50_000), n/2+random.IntN(5000))
	})
	s := newSite(t)
	unbroken := &site{t: t, dir: t.TempDir()}
	for _, at := range []*site{unbroken, s} {
		at.write("pipeline.yaml", largeStatePipeline)
		at.write("events.jsonl", events)
	}
	unbroken.start("--state", "state").Exit(0)

	flags := []string{"--state", "state", "--memory-limit", "64MiB"}
	withSegments := 0
	for kill := range int64(*kills) {
		target := unbroken.size("out.jsonl") * 3 / 5 * (kill + 1) / int64(*kills)
		before := s.size("out.jsonl")
		s.start(flags...)
		s.Await("more output", func() bool {
			size := s.size("out.jsonl")
			return size != before && size > target
		})
		s.Kill()
		s.Exit(-1)
		if segments, _ := filepath.Glob(s.path("state/tasks/0/*.seg")); len(segments) > 0 {
			withSegments++
		}
	}
	s.start(flags...).Exit(0)
	if s.read("out.jsonl") != unbroken.read("out.jsonl") || withSegments < *kills/2 {
		t.Errorf("the output has %d bytes, and an unbroken run's %d; %d kills found segments", s.size("out.jsonl"), unbroken.size("out.jsonl"), withSegments)
	}
}
