package mmdb

import (
	"bytes"
	"compress/gzip"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

// These spell values of the format's data section.
func text(s string) string { return string([]byte{2<<5 | byte(len(s))}) + s }
func small(n int) string   { return string([]byte{5<<5 | 2, byte(n >> 8), byte(n)}) }
func object(pairs ...string) string {
	encoded := []byte{7<<5 | byte(len(pairs)/2)}
	for pair := range slices.Chunk(pairs, 2) {
		encoded = append(encoded, text(pair[0])+pair[1]...)
	}
	return string(encoded)
}

// build writes a database with 24-bit records. networks alternates prefixes and values.
func build(ipVersion int, networks ...string) []byte {
	tree, data := [][2]int{{}}, "" // a child is a node, 0 for none, or ^offset
	for pair := range slices.Chunk(networks, 2) {
		prefix := netip.MustParsePrefix(pair[0])
		address, node := prefix.Addr().AsSlice(), 0
		for i := range prefix.Bits() {
			side := address[i/8] >> (7 - i%8) & 1
			if i == prefix.Bits()-1 {
				tree[node][side] = ^len(data)
			} else if tree[node][side] == 0 {
				tree = append(tree, [2]int{})
				tree[node][side] = len(tree) - 1
			}
			node = tree[node][side]
		}
		data += pair[1]
	}
	var file []byte
	for _, node := range tree {
		for _, child := range node {
			if child == 0 {
				child = len(tree)
			} else if child < 0 {
				child = len(tree) + 16 + ^child
			}
			file = append(file, byte(child>>16), byte(child>>8), byte(child))
		}
	}
	return append(append(file, make([]byte, 16)...), data+"\xab\xcd\xefMaxMind.com"+object("binary_format_major_version", small(2),
		"ip_version", small(ipVersion), "node_count", small(len(tree)), "record_size", small(24))...)
}

var sample = build(6, "::1.2.3.0/120", object("country", object("iso_code", text("A&B")), "asn", small(7)), "2001:db8::/32", text("x"))

func open(t *testing.T, content []byte) (*Database, error) {
	t.Helper()
	return Open("geo.mmdb", content)
}

func TestLookup(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(sample); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	if _, err := unpack(packed.Bytes(), 100); err == nil || !strings.Contains(err.Error(), "GiB or more") {
		t.Errorf("unpacking past a limit gave %v", err)
	}
	const row = `{"asn":7,"country":{"iso_code":"A&B"},"network":"1.2.3.0/24"}`
	for _, content := range [][]byte{sample, packed.Bytes()} {
		d, err := open(t, content)
		if err != nil {
			t.Fatal(err)
		}
		if got := d.Columns(); !slices.Equal(got, []string{"asn", "country.iso_code", "network", "value"}) {
			t.Errorf("columns %v", got)
		}
		for key, want := range map[string]string{
			"1.2.3.4": row, "::ffff:1.2.3.4": row, "2001:DB8::1%eth0": `{"value":"x","network":"2001:db8::/32"}`, "1.2.4.0": "", "host": "", "": "",
		} {
			queries := []table.Query{{Key: []byte(key)}}
			err := d.Lookup(0, queries, new(event.Arena))
			if q := queries[0]; err != nil || string(q.Row) != want || (q.Miss == table.UnknownKey) != (want == "") {
				t.Errorf("%s: got %s, %v, %v", key, q.Row, q.Miss, err)
			}
		}
	}
}

func TestIPv6IsUnknownToAnIPv4Database(t *testing.T) {
	d, err := open(t, build(4, "1.0.0.0/8", object()))
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"2001:db8::1": "", "1.1.1.1": `{"network":"1.0.0.0/8"}`} {
		if rows, err := d.LookupAll(nil, 0, &table.Query{Key: []byte(key)}, new(event.Arena)); err != nil || string(bytes.Join(rows, nil)) != want {
			t.Errorf("%s: got %s, %v", key, rows, err)
		}
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for size := len(sample) - 1; size >= 0; size -= 1 + (len(sample)-size)/100*50 {
		if _, err := open(t, sample[:size]); err == nil {
			t.Errorf("the first %d bytes were accepted", size)
		}
	}
	hole := slices.Clone(sample)
	clear(hole[60:120])
	for _, content := range [][]byte{hole, slices.Concat(sample[:60], sample[66:])} {
		if _, err := open(t, content); err == nil {
			t.Error("a file that lacks its middle was accepted")
		}
	}
}

func TestRecordCacheIsBounded(t *testing.T) {
	var c recordCache
	json := make([]byte, 1<<20)
	for offset := range uintptr(100) {
		c.put(&record{offset: offset, json: json})
	}
	if got := c.bytes.Load(); got == 0 || got > maxCacheBytes {
		t.Errorf("holds %d bytes", got)
	}
}

func FuzzDatabase(f *testing.F) {
	f.Add(sample)
	f.Add(build(4, "1.0.0.0/8", object("a", small(1))))
	f.Fuzz(func(t *testing.T, content []byte) {
		d, err := open(t, content)
		if err != nil {
			return
		}
		for _, key := range []string{"1.2.3.4", "2001:db8::1"} {
			if rows, _ := d.LookupAll(nil, 0, &table.Query{Key: []byte(key)}, new(event.Arena)); len(rows) > 0 && event.Validate(rows[0]) != nil {
				t.Fatalf("invalid JSON: %q", rows[0])
			}
		}
	})
}
