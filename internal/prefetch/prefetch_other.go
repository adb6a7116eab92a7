//go:build !amd64 || purego

package prefetch

import (
	"runtime"
	"unsafe"
)

// lines needs an instruction that Go has no word for.
func lines(unsafe.Pointer, uintptr) {}

// each makes do with loads, which overlap since none depends on another. What they
// read is not used, so it does not matter who is writing there.
//
//go:norace
func each(places []*byte) {
	var sum byte
	for _, place := range places {
		sum += *place
	}
	runtime.KeepAlive(sum)
}
