//go:build !race

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// The race detector multiplies memory, so this test is built without it.
func TestTableLargerThanMemory(t *testing.T) {
	const batches, batch, mostKiB = 400, 1000, 192 << 10
	s := newSite(t)
	s.pipeline(followed, userFile, "wait: 1h")
	padding := strings.Repeat("x", 1000)
	for b := range batches {
		s.append("users.jsonl", lines(batch, func(i int) string {
			return fmt.Sprintf("{\"id\":%d,\"name\":\"u%[1]d\",\"notes\":\"%s\"}\n", b*batch+i, padding)
		}))
	}
	var want []string
	s.write("events.jsonl", events("late")+lines(batches*batch/97, func(i int) string {
		want = append(want, fmt.Sprint("u", i*97))
		return events(fmt.Sprint(i * 97))
	}))
	s.start("--memory-limit", "128MiB").expect(want...)
	s.append("users.jsonl", row("late", "Lee"))
	s.AwaitLog("reloaded table users")
	s.expect(append(want, "Lee")...)

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.ID()))
	s.check(err)
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB int
	_, err = fmt.Sscan(figure, &peakKiB)
	s.check(err)
	s.Stop()
	t.Logf("a table of %d MiB, loaded twice, took %d MiB at the peak", s.size("users.jsonl")>>20, peakKiB>>10)
	if peakKiB > mostKiB || !s.summary().Tables[0].OnDisk {
		t.Errorf("the peak was %d MiB, with the table %+v", peakKiB>>10, s.summary().Tables[0])
	}
}
