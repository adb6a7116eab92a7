//go:build !amd64 || purego

package state

import "unsafe"

// prefetch needs an instruction that Go has no word for.
func prefetch(unsafe.Pointer, int) {}
