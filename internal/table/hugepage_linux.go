package table

import (
	"syscall"
	"unsafe"
)

// adviseHugePages asks for huge pages under memory that is read at random, where
// a miss in the TLB costs as much as the miss in the cache. The range is widened
// to whole huge pages, which the Go heap always maps. A refusal only costs speed.
func adviseHugePages(memory []byte) {
	const hugePage = 2 << 20
	if len(memory) < hugePage {
		return
	}
	first := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	start := first &^ (hugePage - 1)
	end := (first + uintptr(len(memory)) + hugePage - 1) &^ (hugePage - 1)
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_HUGEPAGE)
}
