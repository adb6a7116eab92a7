package table

import (
	"bytes"
	"fmt"
	"net/netip"
	"unsafe"

	"example.com/garnish/internal/data/event"
)

// firstShapeV6 follows the shapes of IPv4 networks, which are their lengths.
const firstShapeV6 = 33

// borrow views text as a string for a parser that keeps no part of it.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// parseNetwork reads a network, or an address as the network of itself alone.
func parseNetwork(text []byte) (netip.Prefix, error) {
	if bytes.IndexByte(text, '/') < 0 {
		if address, ok := event.ParseAddress(text); ok {
			return netip.PrefixFrom(address, address.BitLen()), nil
		}
	}
	network, err := netip.ParsePrefix(borrow(text))
	if err != nil {
		return network, fmt.Errorf("%q is not a network or an IP address; write it like 10.0.0.0/8 or 2001:db8::/32", string(text))
	}
	network = network.Masked()
	if network.Addr().Is4In6() {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	return network, nil
}

func shapeOfNetwork(network netip.Prefix) int {
	if network.Addr().Is4() {
		return network.Bits()
	}
	return firstShapeV6 + network.Bits()
}

// networkOfShape returns the network of that shape around an address, unless they
// are of different families.
func networkOfShape(address netip.Addr, shape int) (netip.Prefix, bool) {
	if address.Is4() != (shape < firstShapeV6) {
		return netip.Prefix{}, false
	}
	if address.Is6() {
		shape -= firstShapeV6
	}
	return netip.PrefixFrom(address, shape).Masked(), true
}

func appendNetwork(dst []byte, network netip.Prefix) []byte {
	address := network.Addr().As16()
	significant := address[16-network.Addr().BitLen()/8:][:(network.Bits()+7)/8]
	return append(append(dst, byte(shapeOfNetwork(network))), significant...)
}

// endsOfNetwork returns the first and the last address of what appendNetwork wrote, as IPv6.
func endsOfNetwork(network []byte) (first, last [16]byte) {
	shape, significant := int(network[0]), network[1:]
	bits := shape - firstShapeV6
	if shape < firstShapeV6 {
		bits = 96 + shape
		first = netip.IPv4Unspecified().As16()
		copy(first[12:], significant)
	} else {
		copy(first[:], significant)
	}
	last = first
	for bit := bits; bit < 128; bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	return first, last
}
