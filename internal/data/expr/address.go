package expr

import (
	"encoding/binary"
	"math/big"

	"example.com/garnish/internal/data/event"
)

// ipToInt gives the 32 bits of an IPv4 address, also of one that is mapped into
// IPv6, or the 128 of any other. What is no address gives null, and so is no key.
func ipToInt(r *run, args []value) value {
	if args[0].isInteger() {
		return args[0]
	}
	address, ok := event.ParseAddress(r.text(args[0]))
	if !ok {
		return null
	}
	wide := address.As16()
	if address.Is4() {
		return integer(int64(binary.BigEndian.Uint32(wide[12:])))
	}
	return r.keep(new(big.Int).SetBytes(wide[:]).Append(r.arena.Tail(), 10))
}
