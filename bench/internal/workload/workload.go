// Package workload defines the benchmarks. A new one is a file here and a line in All.
package workload

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"example.com/garnish/bench/internal/broker"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/engine"
	"example.com/garnish/bench/internal/process"
)

// Workload is one benchmark.
type Workload struct {
	// OnDisk is set where durable state is the subject, so that memory-backed storage would cheat.
	OnDisk bool
	// Data describes the data at full size.
	Data dataset.Spec
	// Publish, if set, puts the data in topics in place of files. Such a workload gets a broker.
	Publish func(context.Context, Setup) error
	// Results, if set, returns how many lines an output must have, in place of one for each event.
	Results func(dataset.Spec) int
	// Sample, if set, says how many events outputs are compared on, where a peer is too slow for all.
	Sample func(dataset.Spec) int
	// Figures, if set, replace the report's usual columns.
	Figures []*contest.Figure
	// Entries lists who takes part.
	Entries func(context.Context, Setup) ([]contest.Contestant, []contest.Probe)
	// Parts, in place of Entries, lists several contests over the same data.
	Parts func(context.Context, Setup) []Part
}

// Part is one contest of a suite.
type Part struct {
	Name        string
	Contestants []contest.Contestant
}

// All is the workloads by name.
var All = map[string]Workload{
	"w1": w1, "w2": w2, "w2-live": w2Live, "w3": w3, "w3-hot": w3Hot, "w4": w4, "w5": w5, "w6": w6,
	"w7-dedupe": w7Dedupe, "w7-sessions": w7Sessions, "w7-sliding": w7Sliding, "windows": windows,
	"w8-4": w8(4), "w8-64": w8(64), "w8-live-4": w8Live(4), "w8-live-64": w8Live(64),
	"w9-parquet": w9Parquet, "w9-postgres": w9Postgres(false), "w9-postgres-update": w9Postgres(true),
	"w10-rules": w10Rules, "w10-sequence": w10Sequence, "w11": w11,
	"failover": failover, "partitions": partitions, "growth": growth, "ask": ask, "nexmark": nexmarkSuite,
}

// Setup is what the contestants of one form share.
type Setup struct {
	Data    dataset.Spec
	DataDir string
	Engines *engine.Set
	Broker  *broker.Broker
	// MemoryScale multiplies Garnish's memory limit, where a workload sets one.
	MemoryScale float64
}

func (s Setup) events() string { return filepath.Join(s.DataDir, dataset.EventsFile) }

func (s Setup) file(table dataset.Table) string { return filepath.Join(s.DataDir, table.File()) }

func (s Setup) users() dataset.Table { return s.Data.Tables()[0] }

func stateDir(t *contest.Turn) string { return filepath.Join(t.Dir, "state") }

// garnish returns the command that runs the pipeline, given as text.
func (s Setup) garnish(t *contest.Turn, pipeline string, flags ...string) (*exec.Cmd, error) {
	path := filepath.Join(t.Dir, "pipeline.yaml")
	if err := os.WriteFile(path, []byte(pipeline), 0o644); err != nil {
		return nil, err
	}
	cmd, err := s.Engines.Garnish(append([]string{"run", path, "--quiet", "--report", summaryFile(t)}, flags...)...)
	if err == nil && t.First {
		cmd.Env = append(cmd.Environ(), "CPU_PROFILE="+profileFile(t))
	}
	return cmd, err
}

func (s Setup) timeGarnish(t *contest.Turn, pipeline string, flags ...string) error {
	cmd, err := s.garnish(t, pipeline, flags...)
	if err != nil {
		return err
	}
	if err := t.Time(cmd); err != nil {
		return err
	}
	return addWork(t)
}

// measureGarnish is for a run that is no part of the turn's own figures.
func (s Setup) measureGarnish(t *contest.Turn, pipeline string, flags ...string) (process.Usage, error) {
	cmd, err := s.garnish(t, pipeline, flags...)
	if err != nil {
		return process.Usage{}, err
	}
	return process.Measure(cmd)
}

// jvmOptions gives the JVM a heap that need not grow for these jobs, but may.
func jvmOptions(t *contest.Turn) []string {
	return []string{"-Xms1g", "-Xmx3g", "-Xmn512m", "-Djava.io.tmpdir=" + t.Dir}
}

func (s Setup) timeFlink(t *contest.Turn, job string, args ...string) error {
	jvm := append(jvmOptions(t), "garnish.bench."+job, t.OutputDir())
	cmd, err := s.Engines.Flink(append(jvm, args...)...)
	if err != nil {
		return err
	}
	return t.Time(cmd)
}

// rocksDBMemory is not held to Garnish's memory limit.
const rocksDBMemory = "1g"

// keyedFlink joins the users through RocksDB.
func (s Setup) keyedFlink(order string) contest.Contestant {
	return contest.Contestant{Name: "flink", Role: contest.Peer, Run: func(t *contest.Turn) error {
		users := s.users()
		return s.timeFlink(t, "KeyedJoin", s.events(), s.file(users), users.KeyPath, users.Into,
			order, stateDir(t), rocksDBMemory)
	}}
}

// limited returns Garnish's flags for a durable run within the memory.
func (s Setup) limited(t *contest.Turn, memoryMiB int, more ...string) []string {
	return append([]string{"--state", stateDir(t), "--memory-limit", fmt.Sprintf("%dMiB", s.scaled(memoryMiB))}, more...)
}

func (s Setup) scaled(memoryMiB int) int { return int(float64(memoryMiB) * s.MemoryScale) }

// lines formats each table as a line.
func lines(tables []dataset.Table, format func(dataset.Table) string) string {
	var b strings.Builder
	for _, table := range tables {
		b.WriteString(format(table) + "\n")
	}
	return b.String()
}

func openToAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
}
