package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// databaseRow is a row of a table whose primary key is id.
type databaseRow struct {
	id, code, from int
	doc            string
	changed        int // the number of its last change
}

func (row databaseRow) text(doc string) string {
	return fmt.Sprintf(`{"id":%d,"code":%d,"from":%d,"n":%d,"doc":%q}`, row.id, row.code, row.from, row.changed, doc)
}

// database sends its changes as Debezium does for PostgreSQL's default replica identity.
type database struct {
	*memoryRig
	rows    map[int]databaseRow
	changes int
	codes   int
	unique  bool                  // no two rows have one code
	past    []map[int]databaseRow // the rows as of each second, in which several changes may commit
}

const databaseIDs, databaseTimes = 12, 4

func (d *database) emit(id int, op, before, after string, headers ...event.Header) {
	key, partition := fmt.Sprintf(`{"id":%d}`, id), id%len(d.partitions)
	if op == "t" {
		key, partition = "", d.random.IntN(len(d.partitions))
	}
	value := fmt.Sprintf(`{"op":%q,"before":%s,"after":%s,"source":{"ts_ms":%d,"lsn":%d}}`, op, before, after, 1000*(len(d.past)+1), d.changes)
	d.send(partition, time.Duration(d.random.IntN(2))*time.Millisecond, key, value, headers...)
	if op == "d" && d.random.IntN(2) == 0 {
		d.send(partition, 0, key, "")
	}
}

func (d *database) pickCode() int {
	for {
		code := d.random.IntN(d.codes)
		taken := slices.ContainsFunc(slices.Collect(maps.Values(d.rows)), func(row databaseRow) bool { return row.code == code })
		if !d.unique || !taken {
			return code
		}
	}
}

func (d *database) change() {
	const placeholder = "__debezium_unavailable_value"
	d.changes++
	id, other := d.random.IntN(databaseIDs), d.random.IntN(databaseIDs)
	row, exists := d.rows[id]
	_, taken := d.rows[other]
	row.changed = d.changes
	doc := strings.Repeat("ab"[d.changes%2:][:1], 1+d.random.IntN(900))
	zeros := databaseRow{id: id}.text("")
	switch choice := d.random.IntN(100); {
	case choice == 0:
		clear(d.rows)
		d.emit(0, "t", "null", "null")
	case !exists:
		d.rows[id] = databaseRow{id, d.pickCode(), 1 + d.random.IntN(databaseTimes), doc, d.changes}
		d.emit(id, "c", "null", d.rows[id].text(doc))
	case choice < 15:
		delete(d.rows, id)
		d.emit(id, "d", zeros, "null")
	case choice < 50 && !taken:
		delete(d.rows, id)
		row.id = other
		d.rows[other] = row
		d.emit(id, "d", zeros, "null", event.Header{Name: newKeyHeader, Value: fmt.Appendf(nil, `{"id":%d}`, other)})
		d.emit(other, "c", "null", row.text(placeholder), event.Header{Name: oldKeyHeader, Value: fmt.Appendf(nil, `{"id":%d}`, id)})
	case choice < 65:
		row.doc = doc
		d.rows[id] = row
		d.emit(id, "u", "null", row.text(doc))
	default:
		if choice%2 == 0 {
			row.code = d.pickCode()
		} else {
			row.from = 1 + d.random.IntN(databaseTimes)
		}
		d.rows[id] = row
		d.emit(id, "u", "null", row.text(placeholder))
	}
	if d.random.IntN(3) == 0 {
		d.commit()
	}
}

func (d *database) commit() { d.past = append(d.past, maps.Clone(d.rows)) }

// check compares the table's answers at a time with those of some rows.
func (d *database) check(rows map[int]databaseRow, at event.Time) {
	d.t.Helper()
	dated := d.spec.Time == "from"
	for key := range max(d.codes, databaseIDs) {
		var matches []databaseRow
		for _, row := range rows {
			if own := map[string]int{"id": row.id, "code": row.code}[d.spec.Key[0]]; own != key {
				continue
			}
			if !dated {
				row.from = 0
			}
			if seconds(row.from) <= at && (d.spec.Where == "" || row.doc[0] == 'a') {
				matches = append(matches, row)
			}
		}
		want := ""
		if matches != nil {
			best := slices.MaxFunc(matches, func(a, b databaseRow) int { return cmp.Or(a.from-b.from, a.changed-b.changed) })
			want = rows[best.id].text(best.doc)
		}
		if got, _ := d.ask(strconv.Itoa(key), at); string(got) != want {
			d.t.Fatalf("after %d changes, key %d at second %d has %.70s, want %.70s", d.changes, key, at/seconds(1), got, want)
		}
	}
}

func seconds(n int) event.Time { return event.Time(time.Duration(n) * time.Second) }

func TestAChangelogAnswersAsItsDatabaseWould(t *testing.T) {
	const changeTime = "_source.ts_ms"
	for name, c := range map[string]struct {
		key, time, where string
		unique           bool
	}{
		"by primary key":                 {key: "id"},
		"by primary key, where":          {key: "id", where: `doc startsWith "a"`},
		"by primary key and change time": {key: "id", time: changeTime},
		"by a shared column":             {key: "code"},
		"by a shared column, where":      {key: "code", where: `doc startsWith "a"`},
		"by a column and a date":         {key: "code", time: "from"},
		"by a column and change time":    {key: "code", time: changeTime, unique: true},
		"shared, by change time":         {key: "code", time: changeTime},
	} {
		for _, seed := range []uint64{0, 1, 2, 5, 19, 38, 58} {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					settings := config.Table{Key: []string{c.key}, Source: config.Source{Changelog: config.Debezium, Time: c.time, Where: c.where}}
					settings.TimeFormat = "unix"
					if c.time == changeTime {
						settings.TimeFormat = "unix_ms"
					}
					d := &database{memoryRig: newMemoryRig(t, seed, 1+int(seed%3), settings), rows: map[int]databaseRow{}, codes: 3, unique: c.unique}
					if c.unique {
						d.codes = databaseIDs + 2
					}
					if seed == 2 {
						d.budget = 16 << 10
					}
					// Where rows share a key, or have moved between partitions, history is exact only if it is read in order.
					grows := seed%6 >= 4
					exact := c.time == changeTime && !grows && (c.key == "id" || c.unique || len(d.partitions) == 1)
					d.run(grows, exact)
				})
			})
		}
	}
}

func (d *database) run(grows, exactHistory bool) {
	for round := range 5 {
		for i := range 1 + d.random.IntN(200) {
			d.change()
			if grows && round == 2 && i == 20 {
				d.partitions = append(d.partitions, nil)
			}
		}
		d.commit()
		if d.random.IntN(3) == 0 {
			d.stop()
		}
		d.catchUp()
		d.check(d.rows, event.MaxTime)
		for second := 0; d.spec.Time == "from" && second <= databaseTimes; second++ {
			d.check(d.rows, seconds(second))
		}
	}
	for i := 0; exactHistory && i < len(d.past); i++ {
		d.check(d.past[i], seconds(i+1))
	}
}

func TestTheLatestRecordOfAKeyWinsWhateverItsPartition(t *testing.T) {
	for name, settings := range map[string]config.Table{
		"by message key":  {},
		"by an equal key": {Key: []string{"k"}},
		"by another key":  {Key: []string{"other"}},
		"versioned":       {Versioned: true},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(8) {
				r, latest := newMemoryRig(t, seed, 2, settings), map[int]string{}
				for round := range 4 {
					for range 150 {
						key, value := r.random.IntN(20), ""
						if r.random.IntN(4) > 0 {
							value = fmt.Sprintf(`{"k":%d,"other":%d,"v":%d}`, key, 100+key, r.random.IntN(2))
						}
						latest[key] = value
						r.send(r.random.IntN(len(r.partitions)), time.Millisecond, strconv.Itoa(key), value)
					}
					r.partitions = append(r.partitions, nil)
					if round%2 == 0 {
						r.stop()
					}
					r.catchUp()
					for key, want := range latest {
						if slices.Contains(settings.Key, "other") {
							key += 100
						}
						if got, _ := r.ask(strconv.Itoa(key), event.MaxTime); string(got) != want {
							t.Fatalf("seed %d, round %d: key %d has %s, want %s", seed, round, key, got, want)
						}
					}
				}
			}
		})
	}
}
