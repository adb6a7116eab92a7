// Package prefetch asks the processor to bring memory into its cache, and does
// not wait for it.
package prefetch

import "unsafe"

// Value fetches what p points to. It may be nil.
func Value[T any](p *T) { lines(unsafe.Pointer(p), unsafe.Sizeof(*p)) }

// Each fetches the first byte of what each of places points to. None may be nil.
func Each[T any](places []*T) {
	each(unsafe.Slice((**byte)(unsafe.Pointer(unsafe.SliceData(places))), len(places)))
}

// Slice fetches the elements of s.
func Slice[T any](s []T) {
	lines(unsafe.Pointer(unsafe.SliceData(s)), uintptr(len(s))*unsafe.Sizeof(s[0]))
}
