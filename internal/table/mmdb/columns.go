package mmdb

import (
	"iter"
	"maps"
	"net/netip"
	"slices"

	"github.com/oschwald/maxminddb-golang/v2"

	"example.com/garnish/internal/data/event"
)

// sampleColumns looks at the first networks, which are all of a small database,
// and at a few from each part of the address space.
func (d *Database) sampleColumns() ([]string, error) {
	const firstNetworks, networksPerPart = 1000, 8
	paths := map[string]bool{"network": true}
	sample := func(networks iter.Seq[maxminddb.Result], count int) error {
		for result := range networks {
			r, err := d.record(result)
			if err != nil {
				return err
			}
			addLeaves(paths, "", r.json)
			count--
			if count == 0 {
				break
			}
		}
		return nil
	}
	if err := sample(d.reader.Networks(), firstNetworks); err != nil {
		return nil, err
	}
	for i := range 256 {
		parts := []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{byte(i)}), 8)}
		if d.reader.Metadata.IPVersion == 6 { // addresses in use lie in 2000::/4
			parts = append(parts, netip.PrefixFrom(netip.AddrFrom16([16]byte{0x20 | byte(i>>4), byte(i << 4)}), 12))
		}
		for _, part := range parts {
			if err := sample(d.reader.NetworksWithin(part), networksPerPart); err != nil {
				return nil, err
			}
		}
	}
	return slices.Sorted(maps.Keys(paths)), nil
}

func addLeaves(paths map[string]bool, prefix string, object []byte) {
	for name, value := range event.Members(object) {
		if path := prefix + string(event.Text(name)); value[0] == '{' {
			addLeaves(paths, path+".", value)
		} else {
			paths[path] = true
		}
	}
}
