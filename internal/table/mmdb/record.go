package mmdb

import (
	"bytes"
	"encoding/json"
	"math"
	"net/netip"
	"sync/atomic"

	"github.com/oschwald/maxminddb-golang/v2"

	"example.com/garnish/internal/data/event"
)

// record is a value of the database as a JSON object. Many networks share one.
type record struct {
	offset     uintptr
	json       []byte
	hasNetwork bool // a field of its own has that name, and is kept
}

func render(result maxminddb.Result) (*record, error) {
	var value any
	if err := result.Decode(&value); err != nil {
		return nil, err
	}
	fields, isObject := value.(map[string]any)
	if !isObject {
		fields = map[string]any{"value": value}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(finite(fields)); err != nil {
		return nil, err
	}
	_, hasNetwork := fields["network"]
	return &record{result.Offset(), bytes.Clone(bytes.TrimSpace(text.Bytes())), hasNetwork}, nil
}

// finite replaces with null the numbers that JSON cannot hold.
func finite(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = finite(member)
		}
	case []any:
		for i, element := range v {
			v[i] = finite(element)
		}
	case float32:
		if finite(float64(v)) == nil {
			return nil
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	}
	return value
}

func (r *record) row(network netip.Prefix, arena *event.Arena) []byte {
	if r.hasNetwork {
		return r.json
	}
	const longestMember = len(`,"network":"ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff/128"`)
	row := arena.Alloc(len(r.json) + longestMember)[:0]
	row = append(row, r.json[:len(r.json)-1]...)
	row = append(event.AppendComma(row), `"network":"`...)
	return append(network.AppendTo(row), `"}`...)
}

const (
	cacheSlotBits = 15
	maxCacheBytes = 16 << 20
)

// recordCache gives each offset one slot, and takes no lock. Goroutines that
// race may each pass maxCacheBytes by one record.
type recordCache struct {
	slots [1 << cacheSlotBits]atomic.Pointer[record]
	bytes atomic.Int64
	hand  atomic.Uint32 // the slot that was last emptied to make room
}

func (c *recordCache) slot(offset uintptr) *atomic.Pointer[record] {
	return &c.slots[uint64(offset)*0x9E3779B97F4A7C15>>(64-cacheSlotBits)]
}

func (c *recordCache) get(offset uintptr) *record {
	if r := c.slot(offset).Load(); r != nil && r.offset == offset {
		return r
	}
	return nil
}

func (c *recordCache) put(r *record) {
	c.replace(c.slot(r.offset), r)
	for c.bytes.Load() > maxCacheBytes {
		c.replace(&c.slots[c.hand.Add(1)%uint32(len(c.slots))], nil)
	}
}

func (c *recordCache) replace(slot *atomic.Pointer[record], r *record) {
	c.bytes.Add(r.size() - slot.Swap(r).size())
}

func (r *record) size() int64 {
	if r == nil {
		return 0
	}
	return int64(cap(r.json))
}
