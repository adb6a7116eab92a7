package table

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
)

// This file reads a key's versions, given its last record, once they are sorted.

// inForce returns the last version not after at.
func (r *reader) inForce(head record, at event.Time) record {
	version := r.inChain(head, at)
	if r.Layered == 0 || version.offset == head.offset {
		return version
	}
	var layered record
	for layer := range r.layers(head.key) {
		found := r.inChain(layer, at)
		if found.exists() && (!layered.exists() || found.time > layered.time) {
			layered = found
		}
	}
	if !layered.exists() || version.exists() && version.time > layered.time {
		return version
	}
	return layered.asVersionOf(head.key)
}

// inChain is inForce within one chain.
func (r *reader) inChain(version record, at event.Time) record {
	for version.exists() && version.time > at {
		if version.jump != version.older {
			if far := r.read(version.jump); far.exists() && far.time > at {
				version = far
				continue
			}
		}
		version = r.read(version.older)
	}
	return version
}

// earliest returns the first version.
func (r *reader) earliest(head record) record {
	first := r.firstInChain(head).time
	for layer := range r.layers(head.key) {
		first = min(first, r.firstInChain(layer).time)
	}
	return r.inForce(head, first)
}

func (r *reader) firstInChain(version record) record {
	for version.older != 0 {
		version = r.read(cmp.Or(version.jump, version.older))
	}
	return version
}

// lastBody returns a row's JSON or, for a delete, that of the row it ended.
func (r *reader) lastBody(version record) []byte {
	for version.exists() {
		if body := r.body(&version); len(body) > 0 {
			return body
		}
		if r.Layered == 0 {
			version = r.read(version.older)
		} else {
			version = r.inForce(r.find(version.key, 0), version.time-1)
		}
	}
	return nil
}

// versionCursor goes through a key's versions from the latest back.
type versionCursor struct {
	reader *reader
	key    []byte
	chain  record
	layers []record // from the top
}

func (r *reader) cursor(head record) versionCursor {
	c := versionCursor{reader: r, key: head.key, chain: head}
	if r.Layered > 0 && head.exists() {
		c.layers = slices.Collect(r.layers(head.key))
	}
	return c
}

// next returns none after the first version.
func (c *versionCursor) next() record {
	version := c.chain
	for _, layer := range slices.Backward(c.layers) {
		if layer.exists() && (!version.exists() || layer.time >= version.time) {
			version = layer.asVersionOf(c.key)
		}
	}
	c.pass(&c.chain, version.time)
	for i := range c.layers {
		c.pass(&c.layers[i], version.time)
	}
	return version
}

func (c *versionCursor) pass(chain *record, at event.Time) {
	if chain.time == at {
		*chain = c.reader.read(chain.older)
	}
}

// versions yields what a cursor does.
func (r *reader) versions(head record) iter.Seq[record] {
	return func(yield func(record) bool) {
		c := r.cursor(head)
		version := c.next()
		for version.exists() && yield(version) {
			version = c.next()
		}
	}
}

// sameHistory reports whether a key has the same versions here as under another
// reader, leaving aside those that ended by horizon.
func (r *reader) sameHistory(head record, other *reader, otherHead record, horizon event.Time) bool {
	here, there := r.cursor(head), other.cursor(otherHead)
	for {
		mine, theirs := here.next(), there.next()
		if !mine.exists() || !theirs.exists() {
			return mine.exists() == theirs.exists()
		}
		if mine.time != theirs.time || mine.until != theirs.until || mine.live() != theirs.live() ||
			mine.live() && !bytes.Equal(r.body(&mine), other.body(&theirs)) {
			return false
		}
		if mine.time <= horizon {
			return true
		}
	}
}
