// Package prefetch brings memory into the processor's cache ahead of its use.
package prefetch

import (
	"runtime"
	"unsafe"
)

// Value asks for what p points to, and does not wait. It may be nil.
func Value[T any](p *T) { lines(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// Slice asks for the elements of s, and does not wait.
func Slice[T any](s []T) {
	lines(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

// Each fetches the first byte of what each of places points to. None may be nil.
//
// A processor may drop a hint, and AMD's Zen 3 drops many when they come in a burst
// for places far apart. So loads follow, which cost little where the hints were taken.
func Each[T any](places []*T) {
	firsts := unsafe.Slice((**byte)(unsafe.Pointer(unsafe.SliceData(places))), len(places))
	hintEach(firsts)
	loadEach(firsts)
}

// loadEach makes loads that overlap, since none depends on another. What they read is
// not used, so it does not matter who is writing there.
//
//go:norace
func loadEach(places []*byte) {
	var sum byte
	for _, place := range places {
		sum += *place
	}
	runtime.KeepAlive(sum)
}
