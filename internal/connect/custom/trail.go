package custom

import (
	"maps"
	"net/url"
	"slices"
)

// A trail has the positions of one chunk's records. Few of those are ever committed,
// so a cursor is only put together when it is asked for. A cursor is the position of
// every partition, written as a URL's query is. A trail does not change once its
// chunk has been delivered.
type trail struct {
	start  url.Values // the positions before the chunk
	count  int64      // of the records before the chunk
	single bool       // the reader has one partition, and will get no other
	steps  []step     // one for each record
	data   []byte     // their positions, end to end
}

type step struct {
	partition  string
	start, end int // within data
}

func (r *reader) newTrail() *trail {
	t := &trail{start: maps.Clone(r.positions), count: r.count, single: !r.readsSeveral()}
	for _, p := range r.partitions {
		if len(p.position) > 0 {
			t.start.Set(p.name, string(p.position))
		}
	}
	return t
}

func (t *trail) add(partition string, position []byte) {
	start := len(t.data)
	t.data = append(t.data, position...)
	t.steps = append(t.steps, step{partition: partition, start: start, end: len(t.data)})
}

// cursorAt returns the cursor that follows the record with a number.
func (t *trail) cursorAt(number int64) string {
	positions := maps.Clone(t.start)
	seen := map[string]bool{}
	for _, s := range slices.Backward(t.steps[:number-t.count]) {
		if !seen[s.partition] {
			seen[s.partition] = true
			positions.Set(s.partition, string(t.data[s.start:s.end]))
		}
		if t.single {
			break
		}
	}
	return positions.Encode()
}
