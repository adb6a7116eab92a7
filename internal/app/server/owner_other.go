//go:build !linux

package server

import "net/netip"

// canTellOwner reports whether isOwners works here.
func canTellOwner() bool { return false }

func isOwners(_, _ netip.AddrPort) bool { return false }
