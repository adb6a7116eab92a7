package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Format 1. A changelog record's key is the version, a kind, and by its kind:
//
//	'm'                a marker, which ends every transaction
//	'v' key            the value of a key of the store, or a tombstone
//	'p' index(4) key   a piece of a value too large for one record
//
// A large value is written as its pieces, in order, and then a 'v' record that
// has a header and holds the hash of the whole. Pieces get tombstones when the
// value shrinks or goes, so compaction leaves only what is live.
const (
	formatVersion = 1

	kindMarker = 'm'
	kindValue  = 'v'
	kindPiece  = 'p'

	piecesHeader = "pieces"

	// A piece and a key together fit in a message of Kafka's default size.
	pieceBytes  = 448 << 10
	maxKeyBytes = 448 << 10
	slabBytes   = 64 << 10 // unless one record is larger
)

var errDamaged = errors.New("a record that Garnish did not write; keep other producers away from this topic")

func (j *Journal) record(key, value []byte) kgo.Record {
	return kgo.Record{Topic: j.cfg.Changelog.Name, Partition: j.cfg.Partition, Key: key, Value: value}
}

// fit lowers the bound on a piece or a key for a changelog whose messages are smaller.
func (j *Journal) fit(bytes int) int {
	const framingBytes = 256
	return min(bytes, (int(j.batchBytes(j.cfg.Changelog.Name))-framingBytes)/2)
}

// slab is the memory behind some records of a changelog. They are copies, since a
// failed commit leaves them with the client.
type slab struct {
	data    []byte
	records []kgo.Record
}

var slabs = sync.Pool{New: func() any { return &slab{data: make([]byte, 0, slabBytes)} }}

func (s *slab) release() {
	if cap(s.data) == slabBytes {
		s.data = s.data[:0]
		s.records = s.records[:0]
		slabs.Put(s)
	}
}

func (j *Journal) produceChanges(ctx context.Context) error {
	s := slabs.Get().(*slab)
	keyBytes := j.fit(maxKeyBytes)
	for key, value := range j.store.Changes() {
		if len(key) > keyBytes {
			return fmt.Errorf("a key of %d bytes, %.64q, is too long to be kept in Kafka; use a shorter key, such as its sha256()", len(key), key)
		}
		fits := len(s.data)+2+len(key)+len(value) <= slabBytes
		if !fits && len(s.records) > 0 {
			if err := j.Produce(ctx, s.records, s.release); err != nil {
				return err
			}
			s = slabs.Get().(*slab)
		}
		start := len(s.data)
		s.data = append(append(s.data, formatVersion, kindValue), key...)
		change := j.record(s.data[start:], nil)
		if value != nil {
			s.data = append(s.data, value...)
			change.Value = s.data[len(s.data)-len(value):]
		}
		s.records = j.appendChange(s.records, change)
	}
	if err := j.store.Err(); err != nil {
		return err
	}
	return j.Produce(ctx, s.records, s.release)
}

// appendChange cuts a large value into pieces, and buries those it no longer has.
func (j *Journal) appendChange(records []kgo.Record, change kgo.Record) []kgo.Record {
	key, pieces := change.Key[2:], 0
	pieceKey := func(index int) []byte {
		return append(binary.BigEndian.AppendUint32([]byte{formatVersion, kindPiece}, uint32(index)), key...)
	}
	size := j.fit(pieceBytes)
	if len(change.Value) > size {
		for piece := range slices.Chunk(change.Value, size) {
			records = append(records, j.record(pieceKey(pieces), piece))
			pieces++
		}
		change.Value = binary.BigEndian.AppendUint64(nil, xxhash.Sum64(change.Value))
		change.Headers = []kgo.RecordHeader{{Key: piecesHeader}}
	}
	records = append(records, change)
	for index, had := pieces, j.mirror.swapPieces(key, pieces); index < had; index++ {
		records = append(records, j.record(pieceKey(index), nil))
	}
	return records
}

// assembler turns changelog records back into changes.
type assembler struct {
	whole  []byte // the pieces read since the last value
	pieces int
	// torn holds the keys whose last value lacked pieces. Compaction does that
	// only to a value that a later record replaces.
	torn map[string]bool
}

// change is a key's new value, or nil, and the number of pieces that it came in.
type change struct {
	key, value []byte
	pieces     int
}

// add returns a change with no key if the record completes none.
func (a *assembler) add(record *kgo.Record) (change, error) {
	key := record.Key
	switch {
	case len(key) < 2 || key[0] == 0 || key[0] >= ' ':
		return change{}, errDamaged
	case key[0] > formatVersion:
		return change{}, fmt.Errorf("a record in format %d, and this version of Garnish reads up to %d; upgrade it", key[0], formatVersion)
	case key[1] == kindValue:
		return a.complete(record), nil
	case key[1] == kindPiece && len(key) > 6:
		if binary.BigEndian.Uint32(key[2:]) == 0 {
			a.whole, a.pieces = a.whole[:0], 0
		}
		if record.Value != nil {
			a.whole = append(a.whole, record.Value...)
			a.pieces++
		}
		return change{}, nil
	case key[1] == kindMarker:
		return change{}, nil
	}
	return change{}, errDamaged
}

func (a *assembler) complete(record *kgo.Record) change {
	key, whole, pieces := record.Key[2:], a.whole, a.pieces
	a.whole, a.pieces = whole[:0], 0
	delete(a.torn, string(key))
	switch {
	case !slices.ContainsFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == piecesHeader }):
		return change{key: key, value: record.Value}
	case len(record.Value) == 8 && binary.BigEndian.Uint64(record.Value) == xxhash.Sum64(whole):
		return change{key: key, value: whole, pieces: pieces}
	}
	a.torn[string(key)] = true
	return change{}
}

// settled reports that no value is half read, so that reading could resume here.
func (a *assembler) settled() bool { return a.pieces == 0 && len(a.torn) == 0 }
