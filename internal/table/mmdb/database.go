// Package mmdb makes a MaxMind database a table whose keys are IP addresses.
package mmdb

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"net/netip"
	"unsafe"

	"github.com/oschwald/maxminddb-golang/v2"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// Database is a table.View with one index. It holds a copy of its file, which
// may therefore be rewritten at any time.
type Database struct {
	path    string
	reader  *maxminddb.Reader
	bytes   int64
	columns []string
	records recordCache
}

// Open takes the bytes of the database at a path, which may be packed with gzip.
func Open(path string, stored []byte) (*Database, error) {
	data, err := contentOf(path, stored)
	if err != nil {
		return nil, err
	}
	d := &Database{path: path, bytes: int64(len(data))}
	d.reader, err = maxminddb.OpenBytes(data)
	if err == nil {
		err = checkTree(d.reader, data)
	}
	if err == nil {
		d.columns, err = d.sampleColumns()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: not a whole MaxMind database (%w); download it again", path, err)
	}
	return d, nil
}

// Columns returns the dotted paths of the values in a sample of rows.
func (d *Database) Columns() []string { return d.columns }

// Size returns the bytes of memory that the database holds.
func (d *Database) Size() int64 { return d.bytes + d.records.bytes.Load() }

// Lookup answers each address with its record and "network". A key that is no
// address is unknown.
func (d *Database) Lookup(_ int, queries []table.Query, arena *event.Arena) error {
	for i := range queries {
		if err := d.answer(&queries[i], arena); err != nil {
			return err
		}
	}
	return nil
}

// LookupAll appends one row at most, because networks do not overlap.
func (d *Database) LookupAll(rows [][]byte, _ int, q *table.Query, arena *event.Arena) ([][]byte, error) {
	if err := d.answer(q, arena); err != nil || q.Row == nil {
		return rows, err
	}
	return append(rows, q.Row), nil
}

// Changed cannot tell key by key.
func (*Database) Changed(int, table.View) (keys iter.Seq[[]byte], cost int64, known bool) {
	return func(func([]byte) bool) {}, 0, false
}

func (d *Database) answer(q *table.Query, arena *event.Arena) error {
	q.Row, q.Since, q.Miss = nil, event.MinTime, table.UnknownKey
	address, ok := parseAddress(q.Key)
	if !ok || address.Is6() && d.reader.Metadata.IPVersion == 4 {
		return nil
	}
	result := d.reader.Lookup(address)
	if !result.Found() && result.Err() == nil {
		return nil
	}
	r, err := d.record(result)
	if err != nil {
		return fmt.Errorf("%s: the database is damaged (%w); download it again", d.path, err)
	}
	q.Row = r.row(result.Prefix(), arena)
	q.Miss = table.Hit
	return nil
}

func parseAddress(key []byte) (netip.Addr, bool) {
	key, _, _ = bytes.Cut(key, []byte("%")) // a zone names an interface, not a place
	if len(key) == 0 {
		return netip.Addr{}, false
	}
	// The string spares an allocation, and does not outlive the call.
	address, err := netip.ParseAddr(unsafe.String(&key[0], len(key)))
	return address.Unmap(), err == nil
}

func (d *Database) record(result maxminddb.Result) (*record, error) {
	if err := result.Err(); err != nil {
		return nil, err
	}
	if r := d.records.get(result.Offset()); r != nil {
		return r, nil
	}
	r, err := render(result)
	if err == nil {
		d.records.put(r)
	}
	return r, err
}

var errParts = errors.New("its parts do not fit together")

// checkTree finds bytes missing from the middle of a file; a missing end takes
// the metadata with it. The library's own check decodes every record, and
// refuses some databases that the format allows.
func checkTree(reader *maxminddb.Reader, data []byte) error {
	const separatorBytes = 16
	nodes, nodeBytes := reader.Metadata.NodeCount, reader.Metadata.RecordSize/4
	treeBytes := nodes * nodeBytes
	if nodeBytes < 6 || nodeBytes > 8 || treeBytes+separatorBytes > uint(len(data)) ||
		!bytes.Equal(data[treeBytes:treeBytes+separatorBytes], make([]byte, separatorBytes)) {
		return errParts
	}
	var last uint
	for tree := data[:treeBytes]; len(tree) > 0; tree = tree[nodeBytes:] {
		left, right := children(tree[:nodeBytes])
		if left == 0 || right == 0 { // nothing leads back to the root: this part was never written
			return errParts
		}
		last = max(last, left, right)
	}
	if last <= nodes {
		return nil
	}
	if last < nodes+separatorBytes {
		return errParts
	}
	_, err := render(reader.LookupOffset(uintptr(last - nodes - separatorBytes)))
	return err
}

// children splits a node into its two numbers. In a node of seven bytes, the
// middle one holds the high bits of both.
func children(node []byte) (left, right uint) {
	half := len(node) / 2
	if len(node)%2 == 1 {
		left = uint(node[half] >> 4)
		right = uint(node[half] & 0xf)
	}
	for i := range half {
		left = left<<8 | uint(node[i])
		right = right<<8 | uint(node[len(node)-half+i])
	}
	return left, right
}
