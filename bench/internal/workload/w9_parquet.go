package workload

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"example.com/garnish/bench/internal/checksum"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/process"
)

// w9Parquet is w1 into Parquet files, with a folder for each channel.
var w9Parquet = Workload{
	Data: w1.Data,
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		garnish := func(t *contest.Turn, flags ...string) error {
			path := filepath.Join(t.OutputDir(), "channel_id={channel_id}", "part.parquet")
			if err := s.timeGarnish(t, w1Pipeline(s, s.events(), path), flags...); err != nil {
				return err
			}
			return s.deliverParquet(t)
		}
		return []contest.Contestant{
			{Name: "garnish", Run: func(t *contest.Turn) error { return garnish(t, "--state", stateDir(t)) }},
			{Name: "garnish-no-state", Run: func(t *contest.Turn) error { return garnish(t) }},
			{Name: "duckdb", Role: contest.Peer, Run: s.w9DuckDB},
		}, nil
	},
}

// w9DuckDB writes times and dates with their types, as Garnish does. It leaves amounts as doubles, which is its quickest.
func (s Setup) w9DuckDB(t *contest.Turn) error {
	loads, query := s.w1Query(func(path string) string { return fmt.Sprintf("read_ndjson(%s)", sqlText(path)) })
	query = fmt.Sprintf("SELECT * REPLACE (ts::TIMESTAMP AS ts) FROM (%s)", query)
	if err := s.timeDuckDB(t, loads, query, "FORMAT parquet, PARTITION_BY (channel_id), WRITE_PARTITION_COLUMNS"); err != nil {
		return err
	}
	return s.deliverParquet(t)
}

// deliverParquet has DuckDB read a turn's files back. The channel is then the one in the folder's name.
func (s Setup) deliverParquet(t *contest.Turn) error {
	files := fmt.Sprintf("read_parquet(%s, hive_partitioning = true)", sqlText(filepath.Join(t.OutputDir(), "*", "*.parquet")))
	rows := "SELECT * REPLACE (epoch_us(ts) AS ts) FROM " + files
	if !t.First {
		rows = "SELECT id FROM " + files
	}
	path := filepath.Join(t.Dir, "rows.jsonl")
	defer os.Remove(path)
	cmd, err := s.Engines.DuckDB("-c", fmt.Sprintf("COPY (%s) TO %s (FORMAT json)", rows, sqlText(path)))
	if err != nil {
		return err
	}
	if _, err := process.Output(cmd); err != nil {
		return err
	}
	sum, err := checksum.Files([]string{path})
	t.Deliver(sum)
	return err
}
