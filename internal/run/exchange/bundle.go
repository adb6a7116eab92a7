package exchange

import (
	"encoding/binary"
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
)

// What Kafka and its client do for each record costs more than most steps. So the events
// that one job has for one task travel together, as the items of a bundle.

// itemHeadBytes is an item's length and its watermark.
const itemHeadBytes = 4 + timeBytes

// beginItem appends the head of an item. Its event follows, and then endItem.
func beginItem(dst []byte, watermark event.Time) []byte {
	return appendTimes(binary.BigEndian.AppendUint32(dst, 0), watermark)
}

func endItem(item []byte) { binary.BigEndian.PutUint32(item, uint32(len(item)-itemHeadBytes)) }

func itemBytes(items []byte) int { return itemHeadBytes + int(binary.BigEndian.Uint32(items)) }

// areItems reports whether data is one or more whole items, each with an event.
func areItems(data []byte) bool {
	for len(data) >= itemHeadBytes {
		size := itemBytes(data)
		if size <= itemHeadBytes || size >= len(data) {
			return size > itemHeadBytes && size == len(data)
		}
		data = data[size:]
	}
	return false
}

// cutItem takes the first of some whole items.
func cutItem(items []byte) (watermark event.Time, stored, rest []byte) {
	size := itemBytes(items)
	return event.Time(binary.BigEndian.Uint64(items[4:])), items[itemHeadBytes:size:size], items[size:]
}

// In a job's output, each item follows its key group.
const groupBytes = 2

// framed returns the key group and the item of each event in a job's output.
func framed(output []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for len(output) > 0 {
			end := groupBytes + itemBytes(output[groupBytes:])
			if !yield(int(binary.BigEndian.Uint16(output)), output[groupBytes:end]) {
				return
			}
			output = output[end:]
		}
	}
}

// bundler sorts items into bundles. It is told of all of them before any is copied,
// so that the bundles can lie side by side.
type bundler struct {
	bundles []bundle
	open    []int // by task, the last of its bundles, or -1
	placed  []int // by item, its bundle; an item of everyGroup has one for each task
	memory  []byte
}

type bundle struct {
	task  int32
	bytes int
}

func (b *bundler) reset(tasks int32) {
	b.bundles = b.bundles[:0]
	b.placed = b.placed[:0]
	b.open = slices.Grow(b.open[:0], int(tasks))[:tasks]
	for task := range b.open {
		b.open[task] = -1
	}
}

// place finds room for the next item. One that is larger than maxBytes goes alone.
func (b *bundler) place(task int32, size, maxBytes int) {
	at := b.open[task]
	if at < 0 || b.bundles[at].bytes+size > maxBytes {
		at = len(b.bundles)
		b.open[task] = at
		b.bundles = append(b.bundles, bundle{task: task, bytes: bundleHeadBytes})
	}
	b.bundles[at].bytes += size
	b.placed = append(b.placed, at)
}

// appendRecords copies the items that have been placed, which are those of output.
func (b *bundler) appendRecords(records []Record, head header, output []byte) []Record {
	first := len(records)
	size := 0
	for _, bundle := range b.bundles {
		size += bundle.bytes
	}
	b.memory = slices.Grow(b.memory[:0], size)
	memory := b.memory[:cap(b.memory)]
	for _, bundle := range b.bundles {
		records = append(records, Record{Task: bundle.task, Value: head.appendTo(memory[:0:bundle.bytes])})
		memory = memory[bundle.bytes:]
	}
	placed := b.placed
	for group, item := range framed(output) {
		copies := 1
		if group == everyGroup {
			copies = len(b.open)
		}
		for _, bundle := range placed[:copies] {
			record := &records[first+bundle]
			record.Value = append(record.Value, item...)
		}
		placed = placed[copies:]
	}
	return records
}
