package ondemand

import (
	"iter"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// shortestEpoch limits how often parked events ask again when misses are not cached.
const shortestEpoch = 100 * time.Millisecond

// view has one index, the table's key. Its lookups wait for the source.
type view struct {
	cache *Cache
	epoch int64
}

// View returns the table. Nothing tells us when the source gains a row, so once
// per MissTTL the view becomes another, and those who wait for a row ask again.
func (c *Cache) View() table.View {
	return view{c, int64(time.Since(c.started) / max(c.config.Settings.MissTTL, shortestEpoch))}
}

// Lookup gives the last of a key's rows, as a table that is loaded whole would.
func (v view) Lookup(_ int, queries []table.Query, _ *event.Arena) error {
	return v.cache.resolve(len(queries),
		func(i int) []byte { return queries[i].Key },
		func(i int, rows [][]byte, refusal error) { answerWith(&queries[i], rows, refusal) })
}

// LookupAll gives a key's rows in the source's order.
func (v view) LookupAll(rows [][]byte, _ int, q *table.Query, _ *event.Arena) ([][]byte, error) {
	err := v.cache.resolve(1,
		func(int) []byte { return q.Key },
		func(_ int, found [][]byte, refusal error) {
			answerWith(q, found, refusal)
			rows = append(rows, found...)
		})
	return rows, err
}

func (view) Changed(int, table.View) (keys iter.Seq[[]byte], cost int64, known bool) {
	return func(func([]byte) bool) {}, 0, false
}

func answerWith(q *table.Query, rows [][]byte, refusal error) {
	q.Row = nil
	q.Since = event.MinTime
	q.Miss = table.UnknownKey
	q.Refusal = refusal
	if len(rows) > 0 {
		q.Row = rows[len(rows)-1]
		q.Miss = table.Hit
	}
}
