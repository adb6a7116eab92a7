package prefetch

import (
	"syscall"
	"unsafe"
)

// HugePages asks for huge pages under memory that is read at random, where
// a miss in the TLB costs as much as the miss in the cache. The range is widened
// to whole huge pages, which the Go heap always maps. A refusal only costs speed.
func HugePages[T any](memory []T) {
	const hugePage = 2 << 20
	var element T
	size := uintptr(len(memory)) * unsafe.Sizeof(element)
	if size < hugePage {
		return
	}
	first := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	start := first &^ (hugePage - 1)
	end := (first + size + hugePage - 1) &^ (hugePage - 1)
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_HUGEPAGE)
}
