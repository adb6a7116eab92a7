package load

import (
	"fmt"
	"testing"

	"example.com/garnish/internal/config"
)

// logged is a change at a place in the database's log.
func logged(key, op, source, row string) message {
	side := map[bool]string{true: "before", false: "after"}[op == "d"]
	return message{key, fmt.Sprintf(`{"op":%q,%q:%s,"source":{%s}}`, op, side, row, source)}
}

func changelogBy(key string) config.Table {
	return config.Table{Key: []string{key}, Source: config.Source{Changelog: "debezium"}}
}

func TestARowThatIsSentAgainIsNoSecondRow(t *testing.T) {
	const old, now = `{"id":"a","n":1}`, `{"id":"a","n":2}`
	const oldSKU, nowSKU = `{"sku":"a","n":1}`, `{"sku":"a","n":2}`
	replay := func(clock string) []message {
		first, second := logged("", "c", clock+"1", oldSKU), logged("", "u", clock+"2", nowSKU)
		return []message{first, second, first, second, logged("", "d", clock+"3", nowSKU)}
	}
	for name, c := range map[string]struct {
		key      string
		messages []message
	}{
		"keyed by id":          {"id", []message{logged("", "c", "", old), logged("", "c", "", now), logged("", "d", "", now)}},
		"replayed by position": {"sku", replay(`"lsn":`)},
		"replayed by time":     {"sku", replay(`"ts_ms":`)},
		"a second snapshot":    {"sku", []message{logged("", "r", `"lsn":1`, oldSKU), logged("", "r", `"lsn":5`, nowSKU), logged("", "d", `"lsn":6`, nowSKU)}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newMemoryRig(t, 1, 1, changelogBy(c.key))
			r.sendAll(c.messages)
			r.catchUp()
			r.want([]answer{{"a", 0, "deleted"}})
		})
	}
}

func TestRowsThatShareAMessageKeyStayApart(t *testing.T) {
	one, two, three := price(1, "a", 0, ""), price(2, "b", 0, ""), price(3, "c", 0, "")
	messages := []message{
		logged("acme", "c", "", one), logged("acme", "c", "", two), logged("acme", "c", "", three),
		logged("acme", "d", "", price(1, "", 0, "")), {"acme", ""},
	}
	for key, want := range map[string][]answer{
		"id":  {{"1", 0, "deleted"}, {"2", 0, two}, {"3", 0, three}},
		"sku": {{"a", 0, "deleted"}, {"b", 0, two}, {"c", 0, three}},
	} {
		r := newMemoryRig(t, 1, 1, changelogBy(key))
		for _, m := range messages {
			r.stop()
			r.sendAll([]message{m})
			r.catchUp()
		}
		r.want(want)
	}
}

func TestAHistoryKeyedByProductHasEachRowAsAVersion(t *testing.T) {
	settings := changelogBy("sku")
	settings.Time, settings.TimeFormat = "from", "unix"
	r := newMemoryRig(t, 1, 1, settings)
	r.sendAll([]message{
		logged("a", "c", "", price(1, "a", 10, "")), logged("a", "c", "", price(2, "a", 20, "")),
		logged("a", "u", "", price(1, "a", 15, "")), logged("a", "d", "", price(2, "a", 0, "")),
	})
	r.catchUp()
	r.want([]answer{{"a", 12, "not_yet_valid"}, {"a", 200, price(1, "a", 15, "")}})
}

func TestARowIsOneWhetherOrNotItsMessagesHaveKeys(t *testing.T) {
	for key, want := range map[string][]answer{
		"id":  {{"1", 0, "deleted"}, {"2", 0, "deleted"}},
		"sku": {{"a", 0, "deleted"}, {"b", 0, "deleted"}, {"z", 0, "deleted"}},
	} {
		r := newMemoryRig(t, 1, 1, changelogBy(key))
		r.sendAll([]message{
			logged("", "c", "", price(1, "a", 0, "")), changeOf("u", 1, price(1, "z", 0, "")), changeOf("d", 1, price(1, "", 0, "")),
			changeOf("c", 2, price(2, "b", 0, "")), logged("", "d", "", price(2, "", 0, "")),
		})
		r.catchUp()
		r.want(want)
	}
}

func TestAnotherTablesIDsTakeNoRowOut(t *testing.T) {
	r := newMemoryRig(t, 1, 1, changelogBy("sku"))
	r.sendAll([]message{
		logged("", "c", "", price(1, "a", 0, "")),
		logged("", "c", "", `{"id":1,"buyer":"ada"}`), logged("", "u", "", `{"id":1,"buyer":"bo"}`), logged("", "d", "", `{"id":1,"buyer":null}`),
	})
	r.catchUp()
	r.want([]answer{{"a", 0, price(1, "a", 0, "")}})
}
