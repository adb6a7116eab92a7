package workload

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

// postgresVariable has the URL of a server, as scripts/databases.sh sets it.
const postgresVariable = "GARNISH_TEST_POSTGRES"

// w9Postgres upserts W1's results into a table. Its peer is given those results ready made, as a file for COPY.
// The table is empty, or has every key already.
func w9Postgres(hasKeys bool) Workload {
	return Workload{Data: w1.Data, Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		w := warehouse{Setup: s, psql: func(url string, statements ...string) *exec.Cmd {
			cmd := exec.CommandContext(ctx, "psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--dbname", url)
			for _, statement := range statements {
				cmd.Args = append(cmd.Args, "--command", statement)
			}
			return cmd
		}}
		durable := func(t *contest.Turn, url string) error { return w.upsert(t, url, "--state", stateDir(t)) }
		stateless := func(t *contest.Turn, url string) error { return w.upsert(t, url) }
		return []contest.Contestant{
			{Name: "garnish", Run: w.turn(hasKeys, durable)},
			{Name: "garnish-no-state", Run: w.turn(hasKeys, stateless)},
			{Name: "copy-merge", Role: contest.Peer, Run: w.turn(hasKeys, w.copyAndMerge)},
		}, nil
	}}
}

// warehouse is the table of a turn, in a schema of its own.
type warehouse struct {
	Setup
	psql func(url string, statements ...string) *exec.Cmd
}

func (w warehouse) run(url string, statements ...string) error {
	_, err := process.Output(w.psql(url, statements...))
	return err
}

// columns returns the names and the definitions of the table's, of which the first is the key.
func (w warehouse) columns() (names []string, definitions string) {
	columns := []string{"id bigint", "ts timestamptz", "user_id bigint", "sku text", "qty integer", "currency text"}
	if w.Data.Form == dataset.Rough {
		columns = []string{"id bigint", "ts timestamptz", "buyer jsonb", `"order" jsonb`}
	}
	columns = append(columns, "amount numeric(12,2)", "merchant_id bigint", "country_code text", "channel_id bigint", "note text")
	for _, table := range w.Data.Tables() {
		columns = append(columns, `"`+table.Into+`" jsonb`)
	}
	for _, column := range columns {
		name, _, _ := strings.Cut(column, " ")
		names = append(names, name)
	}
	return names, strings.Join(columns, ", ")
}

// turn makes the table, has write fill it, and puts its rows in the turn's output to be checked.
func (w warehouse) turn(hasKeys bool, write func(t *contest.Turn, url string) error) func(*contest.Turn) error {
	return func(t *contest.Turn) (err error) {
		server := os.Getenv(postgresVariable)
		if server == "" {
			return errors.New(`it needs PostgreSQL: eval "$(scripts/databases.sh start)"`)
		}
		schema := "bench_" + strings.ToLower(rand.Text())
		url := server + "?options=-csearch_path%3D" + schema
		_, definitions := w.columns()
		if err := w.run(url, "CREATE SCHEMA "+schema, "CREATE TABLE enriched ("+definitions+", PRIMARY KEY (id))"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, w.run(url, "DROP SCHEMA "+schema+" CASCADE")) }()
		if err := w.ensureRows(t, url); err != nil {
			return err
		}
		if hasKeys {
			keys := fmt.Sprintf("INSERT INTO enriched (id) SELECT generate_series(0, %d)", w.Data.Events-1)
			if err := w.run(url, keys, "VACUUM ANALYZE enriched"); err != nil {
				return err
			}
		}
		if err := w.run(url, "CHECKPOINT"); err != nil {
			return err
		}
		if err := write(t, url); err != nil {
			return err
		}
		selected := "id" // later turns are only counted
		if t.First {
			selected = "row_to_json(enriched)"
		}
		return w.run(url, fmt.Sprintf(`\copy (SELECT %s FROM enriched) TO %s %s`, selected, sqlText(t.OutputFile()), asLines))
	}
}

// asLines has COPY take each line as one value, with no escapes.
const asLines = `(FORMAT csv, DELIMITER e'\x01', QUOTE e'\x02')`

func (w warehouse) rowsFile() string { return filepath.Join(w.DataDir, "enriched.copy") }

// ensureRows makes the peer's file. PostgreSQL turns W1's results into rows, so they owe nothing to the SQL output.
func (w warehouse) ensureRows(t *contest.Turn, url string) error {
	if _, err := os.Stat(w.rowsFile()); err == nil {
		return nil
	}
	results := filepath.Join(t.Dir, "results.jsonl")
	defer os.Remove(results)
	if _, err := w.measureGarnish(t, w1Pipeline(w.Setup, w.events(), results)); err != nil {
		return err
	}
	partial := w.rowsFile() + ".partial"
	err := w.run(url, "CREATE TEMP TABLE results (line jsonb)", `\copy results FROM `+sqlText(results)+" "+asLines,
		`\copy (SELECT fields.* FROM results, jsonb_populate_record(NULL::enriched, line) AS fields) TO `+sqlText(partial))
	if err != nil {
		return err
	}
	return os.Rename(partial, w.rowsFile())
}

func (w warehouse) upsert(t *contest.Turn, url string, flags ...string) error {
	pipeline, _, _ := strings.Cut(w1Pipeline(w.Setup, w.events(), "-"), "outputs:")
	return w.timeGarnish(t, pipeline+fmt.Sprintf("outputs:\n  enriched: {sql: {url: %q, table: enriched}, key: id}\n", url), flags...)
}

func (w warehouse) copyAndMerge(t *contest.Turn, url string) error {
	names, _ := w.columns()
	var assignments []string
	for _, name := range names[1:] {
		assignments = append(assignments, name+" = excluded."+name)
	}
	return t.Time(w.psql(url, "BEGIN", "CREATE TEMP TABLE staging (LIKE enriched) ON COMMIT DROP", `\copy staging FROM `+sqlText(w.rowsFile()),
		"INSERT INTO enriched SELECT * FROM staging ON CONFLICT (id) DO UPDATE SET "+strings.Join(assignments, ", "), "COMMIT"))
}
