//go:build services && unix

package kafka_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/proxytest"
)

func (r *rig) serve(state string) *instance {
	return r.start(state, "--listen", "0").says("the dashboard is at")
}

func (in *instance) get(path string) (status int, body string) {
	address := regexp.MustCompile(`the dashboard is at (http://[^/]+)`).FindStringSubmatch(in.log())[1]
	response, err := http.Get(address + path)
	in.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	in.Must(err)
	return response.StatusCode, string(text)
}

func (in *instance) comesToAnswer(path string, status int, texts ...string) {
	in.t.Helper()
	testkit.Eventually(in.t, fmt.Sprintf("%s gives %d %q", path, status, texts), func() bool {
		got, body := in.get(path)
		return got == status && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(body, text) })
	})
}

// seesAtRest waits for an even group of so many members, in which each task has so many warm standbys.
func (in *instance) seesAtRest(members, standbys int) {
	in.t.Helper()
	testkit.Eventually(in.t, "the group comes to rest", func() bool {
		var status report.Status
		_, body := in.get("/api/status")
		in.Must(json.Unmarshal([]byte(body), &status))
		g := status.Group
		if g == nil || g.Rebalancing || len(g.Members) != members || g.Unowned+g.Moving > 0 {
			return false
		}
		return !slices.ContainsFunc(g.Tasks, func(t report.GroupTask) bool {
			return len(t.Standbys) != standbys || slices.ContainsFunc(t.Standbys, func(s report.Standby) bool { return !s.Warm })
		})
	})
}

// park sends events that wait in both tasks of each stage, and returns their rows and what they then become.
func (r *rig) park(count int) (rows, want []string) {
	var events []string
	for id := range count {
		events = append(events, fmt.Sprintf(`{"id":%d,"k":"k%[1]d"}`, id))
		rows = append(rows, fmt.Sprintf(`{"k":"k%d","v":"v%[1]d"}`, id))
		want = append(want, fmt.Sprintf("%d=v%[1]d", id))
	}
	r.send("in", 0, events[:count/2]...)
	r.send("in", 1, events[count/2:]...)
	return rows, want
}

func TestAStandbyTakesOverWithNothingToRestore(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "rows", "out")
	r.pipeline(sharded(waiting))
	rows, want := r.park(40)
	a := r.serve("a")
	a.comesToAnswer("/api/status", http.StatusOK, `"parked":40`)
	b := r.serve("b")
	b.seesAtRest(2, 1)
	if log := b.log(); strings.Index(log, "is warm") > strings.Index(log, "is running") {
		t.Error("a task came before any standby was warm")
	}
	b.comesToAnswer("/metrics", http.StatusOK, "garnish_group_lag_records 0\n", "garnish_tasks 2\n")

	before := len(b.log())
	a.kill()
	r.send("rows", 0, rows...)
	r.expect("out", want...)
	b.seesAtRest(1, 0)
	for _, found := range regexp.MustCompile(`restored: (\d+)`).FindAllStringSubmatch(b.log()[before:], -1) {
		if records, _ := strconv.Atoi(found[1]); records > 3 { // the markers of its own tries
			t.Errorf("a task restored %d records", records)
		}
	}
}

func TestASurvivorShowsTheLagOfAFrozenInstance(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "out")
	r.pipelineWith(r.Brokers, "session_timeout: 5m", copying)
	a, b := r.serve("a"), r.serve("b")
	a.seesAtRest(2, 1)
	b.signal(syscall.SIGSTOP)
	r.park(10)
	a.comesToAnswer("/metrics", http.StatusOK, "garnish_group_lag_records 5\n", "garnish_group_members 2\n", "garnish_events_total 5\n")
	b.signal(syscall.SIGCONT)
	a.comesToAnswer("/metrics", http.StatusOK, "garnish_group_lag_records 0\n")
}

func TestCopiesOfTasksThatHaveMovedAreRemoved(t *testing.T) {
	r := newRig(t)
	r.topics(2, "in", "rows", "out")
	r.pipelineWith(r.Brokers, "session_timeout: 3s, standbys: 0", sharded(waiting))
	rows, want := r.park(40)
	a := r.serve("a")
	a.comesToAnswer("/api/status", http.StatusOK, `"parked":40`)
	b := r.serve("b")
	b.seesAtRest(2, 0)
	testkit.Eventually(t, "a has only its own tasks' stores and shard", func() bool {
		stores, _ := filepath.Glob(filepath.Join(r.dir, "a/tasks/???????"))
		shards, _ := filepath.Glob(filepath.Join(r.dir, "a/tables/rows/shard-*"))
		return len(stores) == 2 && len(shards) == 1
	})
	b.stop()
	r.send("rows", 0, rows...)
	r.expect("out", want...)
}

func TestReadyOnlyWithTheBrokers(t *testing.T) {
	for _, runner := range []string{"kafka", "local"} {
		t.Run(runner, func(t *testing.T) {
			r := newRig(t)
			proxy := proxytest.Start(t, r.Brokers)
			r.topics(1, "in", "out")
			r.pipelineAt(proxy.Brokers, copying+"runner: "+runner)
			a := r.serve("a")
			a.comesToAnswer("/readyz", http.StatusOK)
			proxy.Cut()
			a.comesToAnswer("/readyz", http.StatusServiceUnavailable)
			a.comesToAnswer("/api/status", http.StatusOK, "the brokers do not answer")
			proxy.Mend()
			a.comesToAnswer("/readyz", http.StatusOK)
		})
	}
}

func TestNotReadyWhileACommitHangs(t *testing.T) {
	r := newRig(t)
	proxy := proxytest.Start(t, r.Brokers)
	r.topics(1, "in", "out")
	r.pipelineAt(proxy.Brokers, copying)
	r.send("in", 0, `{"id":1}`)
	a := r.serve("a")
	r.expect("out", "1")
	commit := proxy.Hold(kmsg.EndTxn, "-task-0")
	r.send("in", 0, `{"id":2}`)
	a.comesToAnswer("/api/status", http.StatusOK, "task 0 has been unable to commit")
	a.comesToAnswer("/readyz", http.StatusServiceUnavailable)
	commit.Release()
	a.comesToAnswer("/readyz", http.StatusOK)
	r.expect("out", "1", "2")
}
