package load

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// A message is a key and a value, or no value for a tombstone.
type message struct{ key, value string }

type answer struct {
	key    string
	second int
	row    string // or the reason for a miss
}

func price(id int, sku string, from int, doc string) string {
	return fmt.Sprintf(`{"id":%d,"sku":%q,"from":%d,"doc":%q}`, id, sku, from, doc)
}

func changeOf(op string, id int, row string) message {
	side := map[bool]string{true: "before", false: "after"}[op == "d"]
	return message{fmt.Sprintf(`{"id":%d}`, id), fmt.Sprintf(`{"op":%q,%q:%s,"source":{"ts_ms":100000}}`, op, side, row)}
}

const unavailable = "__debezium_unavailable_value"

// keptTables has the tables in testdata/format1, which were kept in format 1 after reading earlier.
var keptTables = map[string]struct {
	settings       config.Table
	earlier, later []message
	kept, after    []answer
}{
	"aliased": {
		settings: config.Table{Key: []string{"sku"}},
		earlier:  []message{{"1", price(1, "a", 0, "")}, {"2", price(2, "b", 0, "")}},
		kept:     []answer{{"a", 0, price(1, "a", 0, "")}},
		later:    []message{{"1", ""}},
		after:    []answer{{"a", 0, "deleted"}, {"b", 0, price(2, "b", 0, "")}},
	},
	"by_primary_key": {
		settings: config.Table{Source: config.Source{Changelog: "debezium"}},
		earlier:  []message{changeOf("c", 1, price(1, "a", 0, "long")), changeOf("c", 2, price(2, "b", 0, "")), changeOf("c", 3, price(3, "c", 0, ""))},
		kept:     []answer{{"1", 0, price(1, "a", 0, "long")}},
		later:    []message{{`{"id":2}`, ""}, changeOf("u", 1, price(1, "z", 0, unavailable))},
		after:    []answer{{"1", 0, price(1, "z", 0, "long")}, {"2", 0, "deleted"}, {"3", 0, price(3, "c", 0, "")}},
	},
	"by_column": {
		settings: config.Table{Key: []string{"sku"}, Source: config.Source{Changelog: "debezium"}},
		earlier:  []message{changeOf("c", 1, price(1, "a", 0, "long")), changeOf("c", 2, price(2, "b", 0, "")), changeOf("c", 3, price(3, "c", 0, ""))},
		kept:     []answer{{"a", 0, price(1, "a", 0, "long")}},
		later: []message{
			changeOf("d", 2, price(2, "", 0, "")), changeOf("u", 1, price(1, "z", 0, unavailable)),
			changeOf("c", 4, price(4, "c", 0, "")), changeOf("d", 4, price(4, "", 0, "")),
		},
		after: []answer{{"a", 0, "deleted"}, {"z", 0, price(1, "z", 0, "long")}, {"b", 0, "deleted"}, {"c", 0, price(3, "c", 0, "")}},
	},
	"history": {
		settings: config.Table{Key: []string{"sku"}, Source: config.Source{Changelog: "debezium", Time: "from", TimeFormat: "unix"}},
		earlier: []message{
			changeOf("c", 1, price(1, "a", 10, "")), changeOf("c", 2, price(2, "a", 20, "")), changeOf("c", 3, price(3, "a", 30, "")),
			changeOf("u", 2, price(2, "a", 25, "")),
		},
		kept:  []answer{{"a", 10, price(1, "a", 10, "")}, {"a", 25, price(2, "a", 25, "")}},
		later: []message{changeOf("d", 2, price(2, "", 0, ""))},
		after: []answer{{"a", 20, price(1, "a", 10, "")}, {"a", 25, price(1, "a", 10, "")}, {"a", 200, price(3, "a", 30, "")}},
	},
}

func (r *memoryRig) sendAll(messages []message) {
	for _, m := range messages {
		r.send(0, time.Millisecond, m.key, m.value)
	}
}

func (r *memoryRig) want(answers []answer) {
	r.t.Helper()
	for _, a := range answers {
		row, miss := r.ask(a.key, event.Time(time.Duration(a.second)*time.Second))
		if row == nil {
			row = []byte(miss.String())
		}
		if string(row) != a.row {
			r.t.Errorf("key %s at second %d has %s, want %s", a.key, a.second, row, a.row)
		}
	}
}

func TestTablesKeptInFormat1GoOnWithoutTheirTopics(t *testing.T) {
	for name, c := range keptTables {
		t.Run(name, func(t *testing.T) {
			r := newMemoryRig(t, 1, 1, c.settings)
			r.must(os.CopyFS(r.dir, os.DirFS(filepath.Join("testdata", "format1", name))))
			for range c.earlier {
				r.send(0, time.Millisecond, "trimmed", "")
			}
			r.catchUp()
			r.want(c.kept)
			for _, m := range c.later {
				r.stop()
				r.sendAll([]message{m})
				r.catchUp()
			}
			r.want(c.after)
		})
	}
}

func TestKeptRowsWhosePrimaryKeyWasRewrittenGoByTheirMessages(t *testing.T) {
	kept := keptTables["by_column"]
	kept.settings.Set = []config.Assignment{{Field: "from", Expression: "0"}}
	r := newMemoryRig(t, 1, 1, kept.settings)
	r.must(os.CopyFS(r.dir, os.DirFS(filepath.Join("testdata", "format1", "by_column"))))
	r.sendAll(kept.earlier)
	r.sendAll([]message{logged(`{"from":2}`, "d", "", `{"from":2}`)})
	r.catchUp()
	r.want([]answer{{"a", 0, price(1, "a", 0, "long")}, {"b", 0, "deleted"}, {"c", 0, price(3, "c", 0, "")}})
}
