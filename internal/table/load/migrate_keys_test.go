package load

import (
	"errors"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// keepInFormat1 stores rows that the topic no longer has, under the keys that they had then.
func (r *memoryRig) keepInFormat1(rows ...table.Row) {
	kept, err := table.Open(table.Config{
		Name: "t", Dir: r.dir, Keep: true, Budget: table.NewBudget(r.budget), Indexes: []table.Index{{}}, Versioned: r.spec.Versioned,
	})
	r.must(err)
	w := kept.Update()
	r.must(w.Put(rows))
	_, err = w.Commit([]byte(`{"loaded":true}`))
	r.must(errors.Join(err, kept.Close()))
}

func TestKeptKeysGetTheirPresentSpelling(t *testing.T) {
	r := newMemoryRig(t, 1, 1, config.Table{Versioned: true})
	row := func(key, value string, at event.Time) table.Row {
		return table.Row{Key: []byte(key), JSON: []byte(value), Time: at}
	}
	r.keepInFormat1(row(`"a"`, `{"v":1}`, 10), row(`"a"`, `{"v":2}`, 20), row("Struct{id=7}", `{"v":3}`, 10),
		row("plain", `{"v":4}`, 10), row(`"\"b\""`, `{"v":5}`, 10), row(`"gone"`, `{"v":6}`, 10))
	r.send(0, 0, `"gone"`, "")
	for range 2 { // a restart must not respell them again
		r.catchUp()
		for _, c := range []struct {
			key  string
			at   event.Time
			want string
		}{
			{"a", 15, `{"v":1}`}, {"a", 25, `{"v":2}`}, {`"a"`, 25, ""}, {"7", 25, `{"v":3}`}, {"plain", 25, `{"v":4}`},
			{`"b"`, 25, `{"v":5}`}, {"gone", 25, `{"v":6}`}, {"gone", event.MaxTime, ""},
		} {
			if got, _ := r.ask(c.key, c.at); string(got) != c.want {
				t.Errorf("key %s at %d has %s, want %s", c.key, c.at, got, c.want)
			}
		}
		r.stop()
	}
}
