package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

// w1 left-joins events to five tables, file to file.
var w1 = Workload{
	Data: dataset.Spec{Events: 5_000_000, Users: 1_000_000, Products: 100_000, UnknownPercent: 1},
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		contestants := []contest.Contestant{
			{Name: "garnish", Run: func(t *contest.Turn) error {
				return s.timeGarnish(t, w1Pipeline(s, s.events(), t.OutputFile()), "--state", stateDir(t))
			}},
			{Name: "garnish-no-state", Run: func(t *contest.Turn) error {
				return s.timeGarnish(t, w1Pipeline(s, s.events(), t.OutputFile()))
			}},
			{Name: "flink", Role: contest.Peer, Run: s.w1Flink},
			{Name: "duckdb", Role: contest.Peer, Run: s.w1DuckDB},
			{Name: "duckdb-splice", Role: contest.Peer, Run: s.w1DuckDBSplice},
			{Name: "cat", Role: contest.Floor, Run: func(t *contest.Turn) error { return cat(ctx, t) }},
		}
		return contestants, []contest.Probe{s.watched(ctx), s.tenfold(func(_ *contest.Turn, events string) (string, error) {
			return w1Pipeline(s, events, "-"), nil
		})}
	},
}

func w1Pipeline(s Setup, events, output string) string {
	tables := lines(s.Data.Tables(), func(t dataset.Table) string {
		return fmt.Sprintf("  %s: {file: %q, key: id}", t.Name, s.file(t))
	})
	steps := lines(s.Data.Tables(), func(t dataset.Table) string {
		return fmt.Sprintf("  - join: {table: %s, key: %s, into: %s}", t.Name, t.KeyPath, t.Into)
	})
	return fmt.Sprintf(`reasons: false
inputs:
  events: {file: %q}
tables:
%ssteps:
%soutputs:
  enriched: {file: %q}
`, events, tables, steps, output)
}

func (s Setup) w1Flink(t *contest.Turn) error {
	args := []string{s.events()}
	for _, table := range s.Data.Tables() {
		args = append(args, s.file(table), table.KeyPath, table.Into)
	}
	return s.timeFlink(t, "MapJoin", args...)
}

// w1DuckDB is the job as SQL: typed columns, rows nested as structs, JSON out, on all threads and in any order.
func (s Setup) w1DuckDB(t *contest.Turn) error {
	loads, query := s.w1Query(typedLines)
	return s.timeDuckDB(t, loads, query, "FORMAT json, PER_THREAD_OUTPUT")
}

// w1Query takes the way to read a file.
func (s Setup) w1Query(read func(path string) string) (loads []string, query string) {
	var fields, joins []string
	for _, table := range s.Data.Tables() {
		loads = append(loads, fmt.Sprintf("CREATE TABLE %s AS FROM %s;", table.Name, read(s.file(table))))
		fields = append(fields, fmt.Sprintf(`CASE WHEN %[1]s.id IS NOT NULL THEN %[1]s END AS "%[2]s"`, table.Name, table.Into))
		joins = append(joins, fmt.Sprintf(`LEFT JOIN %[1]s ON %[1]s.id = events."%s"`, table.Name, strings.ReplaceAll(table.KeyPath, ".", `"."`)))
	}
	return loads, fmt.Sprintf("SELECT events.*, %s FROM %s AS events %s", strings.Join(fields, ", "), read(s.events()), strings.Join(joins, " "))
}

// typedLines reads JSON Lines into columns. Times stay text, so that they come out as they went in.
func typedLines(path string) string {
	return fmt.Sprintf("read_ndjson(%s, dateformat = 'never %%Y', timestampformat = 'never %%Y')", sqlText(path))
}

func (s Setup) timeDuckDB(t *contest.Turn, loads []string, query, format string) error {
	cmd, err := s.Engines.DuckDB("-c", fmt.Sprintf(`
SET preserve_insertion_order = false;
SET disabled_optimizers = 'join_order,build_side_probe_side';
%s
COPY (%s) TO %s (%s);`, strings.Join(loads, "\n"), query, sqlText(t.OutputDir()), format))
	if err != nil {
		return err
	}
	return t.Time(cmd)
}

// w1DuckDBSplice does by hand what Garnish does: it reads lines as text, parses each once for its
// keys, and glues the rows' text on.
func (s Setup) w1DuckDBSplice(t *contest.Turn) error {
	var loads, shapes, fields, joins []string
	for _, table := range s.Data.Tables() {
		keyType := "INTEGER"
		if table.TextKey {
			keyType = "VARCHAR"
		}
		loads = append(loads, fmt.Sprintf("CREATE TABLE %s AS SELECT (line->>'id')::%s AS id, line FROM %s;",
			table.Name, keyType, rawLines(s.file(table))))
		path := `"` + strings.ReplaceAll(table.KeyPath, ".", `"."`) + `"`
		shapes = append(shapes, fmt.Sprintf("%s:%q%s",
			strings.ReplaceAll(path, ".", ":{"), keyType, strings.Repeat("}", strings.Count(path, "."))))
		fields = append(fields, fmt.Sprintf(`',"%s":', coalesce(%s.line, 'null')`, table.Into, table.Name))
		joins = append(joins, fmt.Sprintf("LEFT JOIN %[1]s ON %[1]s.id = keys.%s", table.Name, path))
	}
	return s.timeDuckDB(t, loads, fmt.Sprintf(`
  SELECT concat(decode(encode(events.line)[:-2]), %s, '}')
  FROM (SELECT line, json_transform(line, '{%s}') AS keys FROM %s) AS events %s`,
		strings.Join(fields, ", "), strings.Join(shapes, ", "), rawLines(s.events()), strings.Join(joins, " ")),
		"FORMAT csv, HEADER false, QUOTE '', ESCAPE '', PER_THREAD_OUTPUT")
}

// rawLines reads a file as one text column, which unlike the JSON readers does not parse it.
func rawLines(path string) string {
	return fmt.Sprintf("read_csv(%s, columns = {line: 'VARCHAR'}, auto_detect = false, header = false, "+
		`delim = e'\t', quote = '', escape = '')`, sqlText(path))
}

func sqlText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func cat(ctx context.Context, t *contest.Turn) error {
	if len(t.Previous) == 0 {
		return errors.New("there is no output to copy; add an engine to -only")
	}
	output, err := os.Create(t.OutputFile())
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := exec.CommandContext(ctx, "cat", t.Previous...)
	cmd.Stdout = output
	return t.Time(cmd)
}
