package correct

import (
	"encoding/binary"
	"encoding/json"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/delta"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// cause is the stale lookup for which an event was revised.
type cause struct {
	change change
	way    uint32
	key    []byte
}

// change is how the answer to a lookup has changed.
type change byte

const (
	rowChanged change = iota
	rowArrived
	rowGone
	stillMissing // for another reason
)

var changeNames = [...]string{rowChanged: "changed", rowArrived: "arrived", rowGone: "went", stillMissing: "is missing for another reason"}

func changeBetween(was, is answer) change {
	switch {
	case was.isHit() && is.isHit():
		return rowChanged
	case is.isHit():
		return rowArrived
	case was.isHit():
		return rowGone
	}
	return stillMissing
}

func (c cause) appendTo(dst []byte, now event.Time, old *record) []byte {
	dst = append(wire.AppendFixed(dst, now), byte(c.change))
	dst = event.AppendSized(binary.LittleEndian.AppendUint32(dst, c.way), c.key)
	if len(old.results) > 0 {
		dst = appendAgainst(dst, old.source, old.results[0].event)
	}
	return dst
}

// Kept is what is kept for an id of one input. Its JSON form is public.
type Kept struct {
	Input    string          `json:"input"`
	Event    json.RawMessage `json:"event"`
	Revision uint64          `json:"revision"`
	// Until is the event time up to which it is kept, or "" if until it is deleted.
	Until string `json:"until,omitempty"`
	// WaitsFor is the table that it is waiting for, if it has not left yet.
	WaitsFor string `json:"waits_for,omitempty"`
	// Revised says why the last revision was made.
	Revised *Revised `json:"revised,omitempty"`
}

// Revised is the cause of a revision.
type Revised struct {
	At    string `json:"at"`
	Table string `json:"table,omitempty"`
	// Key is nil if the table counts as a whole, as one of rules does.
	Key *string `json:"key,omitempty"`
	// Row says what became of the row: "changed", "arrived", "went", or "is missing for another reason".
	Row string `json:"row"`
	// Changes are those of the event's first result.
	Changes []delta.Change `json:"changes,omitempty"`
}

// Describe implements operator.Describer. It gives a list of Kept.
func (k *keeper) Describe(id []byte) []byte {
	var all []Kept
	for piece, stored := range k.ctx.Space.Pieces(id, nil) {
		batch := event.NewBatch(k.env.Layout)
		var r record
		if k.read(&r, id, piece, stored, &batch.Arena) == nil {
			all = append(all, k.describe(string(piece), &r, batch))
		}
	}
	if all == nil {
		return nil
	}
	text, _ := json.Marshal(all) // its JSON has been scanned
	return text
}

func (k *keeper) describe(input string, r *record, batch *event.Batch) Kept {
	kept := Kept{Input: input, Event: textOf(r.source, batch), Revision: r.revision}
	if r.expires != event.NoTime {
		kept.Until = string(r.expires.AppendRFC3339(nil))
	}
	if r.gate != noGate && r.gate < len(k.gates) {
		kept.Revision = 0
		kept.WaitsFor = k.env.Tables[k.gates[r.gate].table].Spec.Name
	}
	at, rest := cutTime(r.cause)
	if len(rest) <= wayBytes || int(rest[0]) >= len(changeNames) {
		return kept
	}
	kept.Revised = &Revised{At: string(at.AppendRFC3339(nil)), Row: changeNames[rest[0]]}
	w := k.ways.byID[binary.LittleEndian.Uint32(rest[1:])]
	key, rest, _ := event.CutSized(rest[1+wayBytes:])
	if w != nil {
		kept.Revised.Table = w.table.Spec.Name
		kept.Revised.Key = w.show(key)
	}
	if before, _, ok := cutAgainst(rest, r.source, &batch.Arena); ok && len(r.results) > 0 {
		kept.Revised.Changes = delta.Between(textOf(before, batch), textOf(r.results[0].event, batch))
	}
	return kept
}

func (w *way) show(key []byte) *string {
	if w.digest != nil {
		return nil
	}
	parts := len(w.table.Indexes[w.index].Columns)
	if parts == 0 {
		parts = len(w.table.Spec.Key)
	}
	if w.match != table.Exact {
		parts = 1
	}
	return new(event.KeyString(key, max(parts, 1)))
}

func textOf(stored []byte, batch *event.Batch) []byte {
	e := batch.Add()
	if new(event.Restorer).Restore(e, stored) != nil {
		return []byte("{}")
	}
	return e.JSON()
}
