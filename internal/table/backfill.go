package table

import (
	"cmp"
	"iter"
	"slices"

	"example.com/garnish/internal/data/event"
)

// Putting a version into its key's chain means writing all the later ones again. So
// one that belongs far back goes into a layer: a chain of its own beside the main one.
// Each layer is more than twice as long as the one on top of it, so a key has
// O(log n) of them, and a version is written again O(log n) times.
//
// The main chain always has the latest version. Of two versions with one time, that
// in the higher layer stands. A withdrawal or a compaction merges them all into the main chain.
//
// A layer's records are postings under layerPrefix and the row's key, and are aliases.
// The body of the last is the offset of the layer beneath. A record there that has
// no version says that the key has no layers.
const layerPrefix = "\x80\x01"

// maxRewritten is how many versions a chain writes again for the sake of one.
const maxRewritten = 32

func (r *reader) layerKey(key []byte) []byte {
	return r.arena.Keep(append(append(r.arena.Tail(), layerPrefix...), key...))
}

// layers yields the latest version in each of a key's layers, from the top.
func (r *reader) layers(key []byte) iter.Seq[record] {
	return func(yield func(record) bool) {
		if r.Layered == 0 {
			return
		}
		layer := r.find(r.layerKey(key), isPosting)
		for layer.is(hasVersion) && yield(layer) {
			layer = r.beneath(&layer)
		}
	}
}

func (r *reader) beneath(layer *record) record {
	offset, _ := cutOffset(layer.body)
	return r.read(offset)
}

// asVersionOf makes a layer's record look like one of the main chain.
func (r record) asVersionOf(key []byte) record {
	r.key = key
	r.flags &^= isPosting
	return r
}

// backfill moves to a layer those of a key's new versions that belong far back in
// its chain, or among its layers. It returns the others. Both lists are sorted.
func (g *generation) backfill(list []placing, head record) []placing {
	until := event.NoTime
	for layer := range g.layers(head.key) {
		until = max(until, layer.time)
	}
	far := head
	for steps := maxRewritten + 2*len(list); steps > 0 && far.exists() && far.time >= list[0].time; steps-- {
		far = g.read(far.older)
	}
	if far.exists() {
		until = max(until, far.time)
	}
	count := 0
	for count < len(list) && list[count].time <= until {
		count++
	}
	late := g.contest(list[:count:count], head)
	if len(late) > 0 {
		g.addLayer(late, head.key)
	}
	return list[count:]
}

// contest leaves those of a key's new versions that stand, against each other and
// against any that the key has at their times.
func (g *generation) contest(list []placing, head record) []placing {
	for i, p := range list {
		rival := g.inForce(head, p.time)
		isFirst := i == 0 || list[i-1].time != p.time
		if isFirst && rival.exists() && rival.time == p.time {
			list = append(list, placingOf(&rival))
		}
	}
	sortPlacings(list)
	return slices.DeleteFunc(g.winnow(list, head.key), func(p placing) bool { return p.row <= head.offset })
}

// addLayer writes sorted versions as a key's top layer, merged with those that are not much longer.
func (g *generation) addLayer(list []placing, key []byte) {
	under := g.find(g.layerKey(key), isPosting)
	if !under.is(hasVersion) {
		under = record{}
		g.Layered++
	}
	for under.exists() && int(under.depth) <= 2*len(list) {
		for version := under; version.exists(); version = g.read(version.older) {
			list = append(list, placingOf(&version))
		}
		under = g.beneath(&under)
	}
	slices.SortStableFunc(list, func(a, b placing) int { return cmp.Compare(a.time, b.time) })
	list = slices.CompactFunc(list, func(a, b placing) bool { return a.time == b.time })

	var older record
	for i, p := range list {
		alias := p.alias()
		if i == len(list)-1 {
			alias.body = appendOffset(nil, under.offset)
		}
		g.stack(&alias, &older)
		g.appendToLayers(&alias, key)
		older = alias
	}
}

// dropLayers is for when the main chain has taken over their versions.
func (g *generation) dropLayers(key []byte) {
	g.appendToLayers(new(record), key)
	g.Layered--
}

func (g *generation) appendToLayers(rec *record, key []byte) {
	g.entry = append(append(g.entry[:0], layerPrefix...), key...)
	var last record
	hash := g.seed.hash(g.entry)
	position := g.locate(&last, g.entry, isPosting, hash)
	rec.flags |= isPosting
	rec.key = g.entry
	rec.previous = last.offset
	g.append(rec, position, hash)
	g.DeadBytes += int64(rec.size)
}
