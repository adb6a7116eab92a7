//go:build amd64 && !purego

package state

import "unsafe"

// prefetch asks the processor to bring some memory into its cache, and does not wait.
//
//go:noescape
func prefetch(start unsafe.Pointer, sizeBytes int)
