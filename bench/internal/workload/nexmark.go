package workload

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
	"example.com/garnish/bench/nexmark"
)

// nexmarkSuite runs each query in Garnish and in Flink SQL, and holds both to DuckDB's answer.
var nexmarkSuite = Workload{
	OnDisk:  true,
	Data:    dataset.Spec{Kind: dataset.Auctions, Events: 10_000_000},
	Results: func(dataset.Spec) int { return contest.Unchecked },
	Parts: func(ctx context.Context, s Setup) (parts []Part) {
		for number := range nexmark.Queries {
			q := query{s, number}
			parts = append(parts, Part{Name: fmt.Sprint("q", number), Contestants: []contest.Contestant{
				{Name: "garnish", Run: q.garnish},
				{Name: "flink", Role: contest.Peer, Run: func(t *contest.Turn) error { return q.flink(ctx, t) }},
			}})
		}
		return parts
	},
}

// The queries that are special.
const (
	runningQuery     = 4  // gives a mean after each auction, of which the last counts
	partitionedQuery = 10 // writes a folder for each minute
	clockQuery       = 12 // reads standard input, and goes by the clock
)

// updatingQueries are those for which Flink writes a log of changes.
var updatingQueries = []int{4, 9, 15, 16, 17, 18, 19}

type query struct {
	Setup
	number int
}

func (q query) sql(engine string) (tables, selection string) {
	tables, selection = nexmark.SQL(engine, q.number)
	return strings.ReplaceAll(tables, "'DATA", strings.TrimSuffix(sqlText(q.DataDir), "'")), selection
}

func (q query) garnish(t *contest.Turn) error {
	for _, name := range dataset.AuctionFiles {
		if err := os.Symlink(filepath.Join(q.DataDir, name), filepath.Join(t.Dir, name)); err != nil {
			return err
		}
	}
	cmd, err := q.Setup.garnish(t, nexmark.Pipeline(q.number), "--state", stateDir(t))
	if err != nil {
		return err
	}
	if q.number == clockQuery {
		bids, err := os.Open(filepath.Join(t.Dir, "bids.jsonl"))
		if err != nil {
			return err
		}
		defer bids.Close()
		cmd.Stdin = bids
	}
	if err := t.Time(cmd); err != nil {
		return err
	}
	if err := addWork(t); err != nil {
		return err
	}
	switch q.number {
	case runningQuery:
		return q.check(t, "FROM written QUALIFY auctions = max(auctions) OVER (PARTITION BY category)")
	case clockQuery:
		return q.check(t, "SELECT bidder, sum(bids) AS bids FROM written GROUP BY bidder")
	}
	return q.check(t, "FROM written")
}

func (q query) flink(ctx context.Context, t *contest.Turn) error {
	if err := q.rehearseFlink(ctx, t); err != nil {
		return err
	}
	cmd, err := q.flinkCommand(ctx, t, t.OutputDir())
	if err != nil {
		return err
	}
	switch err := t.Time(cmd); {
	case err != nil || q.number == clockQuery: // Flink drops the windows that are open when its input ends
		return err
	case slices.Contains(updatingQueries, q.number):
		return q.check(t, "SELECT unnest(after) FROM (SELECT after FROM written WHERE op = 'c' EXCEPT ALL SELECT before FROM written WHERE op = 'd')")
	}
	return q.check(t, "FROM written")
}

func (q query) rehearseFlink(ctx context.Context, t *contest.Turn) error {
	if rehearsed, err := q.Engines.FlinkSQL.Rehearsed(); rehearsed || err != nil {
		return err
	}
	log.Print("archiving a peer's classes")
	cmd, err := query{q.Setup, 3}.flinkCommand(ctx, t, filepath.Join(t.Dir, "rehearsal"))
	if err == nil {
		_, err = process.Output(cmd)
	}
	return err
}

func (q query) flinkCommand(ctx context.Context, t *contest.Turn, output string) (*exec.Cmd, error) {
	format := "json"
	if slices.Contains(updatingQueries, q.number) {
		format = "debezium-json"
	}
	tables, selection := q.sql("flink")
	args := []string{output, stateDir(t), format, tables, selection}
	if q.number == partitionedQuery {
		args = append(args, "day", "minute")
	}
	return q.Engines.FlinkSQL.Command(ctx, jvmOptions(t), args)
}

// check compares a first turn's answer, which is a query over the view of what was written, with DuckDB's.
func (q query) check(t *contest.Turn, answer string) error {
	if !t.First {
		return nil
	}
	tables, selection := q.sql("duckdb")
	cmd, err := q.Engines.DuckDB("-csv", "-noheader", "-c", fmt.Sprintf(`%s
CREATE TABLE wanted AS %s;
CREATE VIEW written AS FROM read_ndjson(%s, hive_types_autocast = false, union_by_name = true);
CREATE TABLE got AS FROM wanted LIMIT 0;
INSERT INTO got BY NAME %s;
SELECT 'there is no answer to compare' FROM wanted HAVING count(*) = 0;
SELECT 'it lacks', * FROM (FROM wanted EXCEPT ALL FROM got) LIMIT 2;
SELECT 'it should not have', * FROM (FROM got EXCEPT ALL FROM wanted) LIMIT 2;`,
		tables, selection, sqlText(filepath.Join(t.OutputDir(), "**", "part*")), answer))
	if err != nil {
		return err
	}
	differences, err := process.Output(cmd)
	if err == nil && differences != "" {
		err = fmt.Errorf("its answer differs from DuckDB's:\n%s", differences)
	}
	return err
}
