//go:build !amd64 || purego

package prefetch

import "unsafe"

// A hint needs an instruction that Go has no word for.

func lines(unsafe.Pointer, uintptr) {}

func hintEach([]*byte) {}
