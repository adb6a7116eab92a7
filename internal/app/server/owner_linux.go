package server

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The kernel lists the sockets of this machine, each with the account that made it.
const (
	sockets4 = "/proc/net/tcp"
	sockets6 = "/proc/net/tcp6"
)

// canTellOwner reports whether isOwners works here.
func canTellOwner() bool {
	_, err := os.Stat(sockets4)
	return err == nil
}

// isOwners reports whether the account that runs this process made the client's
// end of a loopback connection.
func isOwners(client, server netip.AddrPort) bool { return isMadeBy(os.Geteuid(), client, server) }

func isMadeBy(account int, client, server netip.AddrPort) bool {
	mapped := func(a netip.AddrPort) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr().As16()), a.Port())
	}
	plain := func(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
	// A client may reach an IPv4 address through an IPv6 socket, as Java does.
	return lists(sockets4, account, plain(client), plain(server)) || lists(sockets6, account, mapped(client), mapped(server))
}

func lists(table string, account int, local, remote netip.AddrPort) bool {
	const localField, remoteField, accountField, inodeField = 1, 2, 7, 9
	file, err := os.Open(table)
	if err != nil {
		return false
	}
	defer file.Close()
	from := spellSocket(local)
	to := spellSocket(remote)
	for lines := bufio.NewScanner(file); lines.Scan(); {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inodeField || fields[localField] != from || fields[remoteField] != to {
			continue
		}
		if fields[inodeField] != "0" { // a socket that was closed has none, and is listed as root's
			return fields[accountField] == strconv.Itoa(account)
		}
	}
	return false
}

// spellSocket writes an address as the kernel does, in 32-bit words of the machine's byte order.
func spellSocket(address netip.AddrPort) string {
	var text []byte
	for word := range slices.Chunk(address.Addr().AsSlice(), 4) {
		text = fmt.Appendf(text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text, address.Port())
}
