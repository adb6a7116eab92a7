//go:build !amd64 || purego

package prefetch

import "unsafe"

// lines needs an instruction that Go has no word for.
func lines(unsafe.Pointer, uintptr) {}
