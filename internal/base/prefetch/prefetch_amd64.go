//go:build !purego

package prefetch

import "unsafe"

//go:noescape
func lines(start unsafe.Pointer, sizeBytes uintptr)

//go:noescape
func hintEach(places []*byte)
