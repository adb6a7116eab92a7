package correct

import (
	"bytes"
	"cmp"
	"slices"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/intake"
)

// A truncate deletes every row of an input's table. It reaches every task, which sweeps its
// records before it takes another event. A topic has it in any one partition, so rows of the
// others may be read on the wrong side of it. For those, the database's own order decides.

// sweptPiece has the truncate that is being applied. The last of each topic is under lastPiece.
var sweptPiece = []byte("s")

func lastPiece(e *event.Event, of *origin) []byte {
	return append(event.AppendSized([]byte("l"), e.Input), of.topic...)
}

// sweep is how far a truncate has been applied. One that is cut short starts again.
type sweep struct {
	due  bool
	seen bool   // the task has had a truncate
	last []byte // the last id that was looked at, or nil
}

// origin is where and when a change was made.
type origin struct {
	topic, partition               []byte
	committed, position, timestamp int64 // zero if unknown
}

func (s *Step) originOf(e *event.Event) *origin {
	o := &origin{topic: e.Get(s.topic), partition: e.Get(s.partition), position: intake.LogPosition(e)}
	if at, ok := intake.ChangeTime(e); ok {
		o.committed = int64(at)
	}
	if e.Message != nil {
		o.timestamp = int64(max(e.Message.Timestamp, 0))
	}
	return o
}

// precedes reports whether a change is certain to have been made before one of another partition.
func (o *origin) precedes(other *origin) bool {
	known := func(a, b int64) int {
		if a == 0 || b == 0 {
			return 0
		}
		return cmp.Compare(a, b)
	}
	sign := cmp.Or(known(o.committed, other.committed), known(o.position, other.position), known(o.timestamp, other.timestamp))
	return sign < 0 && !bytes.Equal(o.partition, other.partition)
}

// isEndedBy reports whether a truncate that was read after a change deletes its row.
func (o *origin) isEndedBy(truncate *origin) bool {
	return bytes.Equal(o.topic, truncate.topic) && (bytes.Equal(o.partition, truncate.partition) || o.precedes(truncate))
}

// Broadcasts implements operator.Broadcaster.
func (s *Step) Broadcasts() bool {
	return slices.ContainsFunc(s.inputs, func(in input) bool { return in.mirrors })
}

// IsBroadcast implements operator.Broadcaster. It holds for truncates.
func (s *Step) IsBroadcast(e *event.Event) bool {
	in := s.inputNamed(e.Input)
	return in != nil && in.mirrors && string(e.Get(s.op)) == `"t"`
}

func (k *keeper) openSweep() {
	if !k.Broadcasts() {
		return
	}
	for piece := range k.ctx.Space.Local().Pieces(nil) {
		k.sweep.seen = true
		k.sweep.due = k.sweep.due || bytes.Equal(piece, sweptPiece)
	}
}

// storedTruncate returns nil if a piece has none.
func (k *keeper) storedTruncate(piece []byte) (e *event.Event, err error) {
	if stored := k.ctx.Space.Local().Get(piece); len(stored) > 0 {
		e = k.scratch.Add()
		err = cmp.Or(wire.CheckVersion("a truncate", stored[0], formatVersion), k.restorer.Restore(e, stored[1:]))
	}
	return e, err
}

// precedesTruncate reports whether a change was made before a truncate that has been applied.
func (k *keeper) precedesTruncate(e *event.Event) (bool, error) {
	k.scratch.Reset()
	change := k.originOf(e)
	last, err := k.storedTruncate(lastPiece(e, change))
	return last != nil && err == nil && change.precedes(k.originOf(last)), err
}

func (k *keeper) takeTruncate(e *event.Event) error {
	outdated, err := k.precedesTruncate(e)
	if outdated || err != nil {
		return err
	}
	stored := e.AppendStored([]byte{formatVersion})
	k.ctx.Space.Local().Set(lastPiece(e, k.originOf(e)), stored)
	k.ctx.Space.Local().Set(sweptPiece, stored)
	k.sweep = sweep{due: true, seen: true}
	return nil
}

// dropIfTruncated drops the results that Apply has made of a change, if a truncate has deleted its row already.
func (k *keeper) dropIfTruncated(e *event.Event) (gone bool, err error) {
	if !k.sweep.seen {
		return false, nil
	}
	gone, err = k.precedesTruncate(e)
	for made := e.Next(); gone && made != nil && made.Record == e.Record; made = made.Next() {
		made.Fate = event.Dropped
	}
	return gone, err
}

// sweepOn applies the truncate to one more id.
func (k *keeper) sweepOn(out *event.Batch) error {
	k.scratch.Reset()
	truncate, err := k.storedTruncate(sweptPiece)
	if err != nil {
		return err
	}
	id, ok := k.nextToSweep()
	if truncate == nil || !ok {
		k.ctx.Space.Local().Delete(sweptPiece)
		k.sweep = sweep{seen: true}
		return nil
	}
	k.sweep.last = id
	made := k.originOf(truncate)
	made.topic, made.partition = slices.Clone(made.topic), slices.Clone(made.partition) // load reuses their memory
	if err := k.load(id, []byte(truncate.Input)); err != nil || !k.found {
		return err
	}
	kept := k.scratch.Add()
	if err := k.restorer.Restore(kept, k.old.source); err != nil || !k.originOf(kept).isEndedBy(made) {
		return err
	}
	head := out.Add()
	head.Fate = event.Dropped
	return k.withdraw(head)
}

func (k *keeper) nextToSweep() (id []byte, ok bool) {
	if k.sweep.last == nil {
		return k.ctx.Space.FirstKey()
	}
	return k.ctx.Space.KeyAfter(k.sweep.last)
}
