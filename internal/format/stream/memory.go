package stream

import (
	"fmt"
	"runtime/debug"
)

// CheckMemory refuses to hold what alone would take more than the memory limit. It
// goes by the garbage collector's, which the command line sets and a program
// that embeds Garnish may, since that is the limit of the whole process.
func CheckMemory(what string, bytes int64) error {
	if limit := debug.SetMemoryLimit(-1); bytes > limit {
		return fmt.Errorf("%s would take about %d MiB of memory, and the limit is %d MiB; save the data as CSV or JSON Lines, or raise --memory-limit",
			what, bytes>>20+1, limit>>20)
	}
	return nil
}
