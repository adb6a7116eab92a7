package workload

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/garnish/bench/internal/checksum"
	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
	"example.com/garnish/bench/internal/process"
)

// w11Columns is what differs between the forms of W11's tables in Flink SQL.
var w11Columns = map[dataset.Form]struct{ event, userTypes, userValues string }{
	dataset.Plain: {"user_id BIGINT, sku STRING, qty INT, currency STRING", "since STRING, age INT", "u.since, u.age"},
	dataset.Rough: {
		"buyer ROW<id BIGINT, tags ARRAY<STRING>>, `order` ROW<qty INT, item ROW<sku STRING>>",
		"home ROW<hint STRING>", "u.home",
	},
}

func (c corrections) flink(ctx context.Context, t *contest.Turn) error {
	if err := c.writeChangelog(changelogFile(t)); err != nil {
		return err
	}
	if err := c.rehearseFlink(ctx, t); err != nil {
		return err
	}
	cmd, err := c.flinkCommand(ctx, t, t.OutputDir(), c.events())
	if err != nil {
		return err
	}
	if err := t.Time(cmd); err != nil {
		return err
	}
	return deliverFinalRows(t)
}

func changelogFile(t *contest.Turn) string { return filepath.Join(t.Dir, "users-changes.jsonl") }

// writeChangelog writes the users, and then their changes, as Debezium would.
func (c corrections) writeChangelog(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file) // Flush reports its first error
	err = eachLine([]string{c.file(c.users())}, func(user []byte) error {
		_, err := fmt.Fprintf(out, `{"op":"c","after":%s}`+"\n", user)
		return err
	})
	for _, id := range c.changed {
		fmt.Fprintf(out, `{"op":"u","before":%s,"after":%s}`+"\n", bytes.TrimSpace(c.Data.User(id)), bytes.TrimSpace(c.changedUser(id)))
	}
	return errors.Join(err, out.Flush(), file.Sync(), file.Close())
}

// rehearseFlink runs the job on one event.
func (c corrections) rehearseFlink(ctx context.Context, t *contest.Turn) error {
	if rehearsed, err := c.Engines.FlinkSQL.Rehearsed(); rehearsed || err != nil {
		return err
	}
	log.Print("archiving a peer's classes")
	events := filepath.Join(t.Dir, "rehearsal.jsonl")
	if err := os.WriteFile(events, c.Data.Event(0), 0o644); err != nil {
		return err
	}
	cmd, err := c.flinkCommand(ctx, t, filepath.Join(t.Dir, "rehearsal"), events)
	if err == nil {
		_, err = process.Output(cmd)
	}
	return err
}

func (c corrections) flinkCommand(ctx context.Context, t *contest.Turn, output, events string) (*exec.Cmd, error) {
	columns := w11Columns[c.Data.Form]
	user := "id BIGINT, name STRING, email STRING, tier STRING, " + columns.userTypes
	tables := fmt.Sprintf(`CREATE TABLE events (
  id BIGINT, ts STRING, %s, amount DOUBLE, merchant_id INT, country_code STRING, channel_id INT, note STRING, PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = %s, 'format' = 'json');
CREATE TABLE users (%s, PRIMARY KEY (id) NOT ENFORCED) WITH ('connector' = 'filesystem', 'path' = %s, 'format' = 'debezium-json')`,
		columns.event, sqlText(events), user, sqlText(changelogFile(t)))
	selection := fmt.Sprintf("SELECT e.*, CAST(ROW(u.id, u.name, u.email, u.tier, %s) AS ROW<%s>) AS `user` FROM events e JOIN users u ON e.%s = u.id",
		columns.userValues, user, c.users().KeyPath)
	// All the events are on the heap.
	options := append(jvmOptions(t), "-Xms6g", "-Xmx8g", "-Xmn1g")
	return c.Engines.FlinkSQL.Command(ctx, options, []string{output, stateDir(t), "debezium-json", tables, selection})
}

// deliverFinalRows sums the rows that Flink's log of changes has created and not deleted.
func deliverFinalRows(t *contest.Turn) error {
	files, err := filepath.Glob(filepath.Join(t.OutputDir(), "part*"))
	if err != nil {
		return err
	}
	var total checksum.Sum
	err = eachLine(files, func(line []byte) error {
		var change struct {
			Op            string
			Before, After json.RawMessage
		}
		if err := json.Unmarshal(line, &change); err != nil {
			return err
		}
		if change.Op == "d" {
			sum, err := sumOf(change.Before)
			total.Add(checksum.Sum{Lines: -sum.Lines, Hash: -sum.Hash})
			return err
		}
		sum, err := sumOf(change.After)
		total.Add(sum)
		return err
	})
	t.Deliver(total)
	return err
}
