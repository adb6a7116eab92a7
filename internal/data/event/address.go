package event

import (
	"bytes"
	"net/netip"
	"unsafe"
)

// ParseAddress reads an IP address. It ignores a zone, and takes an IPv4-mapped
// address for the IPv4 one.
func ParseAddress(text []byte) (netip.Addr, bool) {
	if zone := bytes.IndexByte(text, '%'); zone > 0 && bytes.IndexByte(text[:zone], ':') >= 0 {
		text = text[:zone]
	}
	// The parser allocates its errors, so the common kinds of other text stop here.
	if bytes.IndexByte(text, ':') < 0 && bytes.Count(text, []byte(".")) != 3 {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(text), len(text))) // which keeps none of it
	return address.Unmap(), err == nil
}
