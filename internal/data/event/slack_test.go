//go:build linux

package event

import (
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
)

// Records are cut at every byte, and put against pages that cannot be read.
func TestScanReadsOnlyTheRecordAndItsSlack(t *testing.T) {
	size := os.Getpagesize()
	pages, err := syscall.Mmap(-1, 0, 3*size, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(pages) })
	page := pages[size : 2*size : 2*size]
	if err := syscall.Mprotect(page, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	random, c := rand.New(rand.NewPCG(7, 8)), newScanCheckers()[0]
	for range 1000 {
		record := randomObject(random, 3)
		for cut := range min(len(record), size-slack) {
			// A record that overruns its brace finds more of the same, or an endless value.
			text := record[:cut] + "}"
			after := pick(random, record[cut+1:], "") + strings.Repeat(pick(random, "1", "x", "é", " ", "[", `\u1234`, "1e", `,"a":`), slack)
			for _, place := range [][]byte{page, page[size-len(text)-slack:]} {
				copy(place, text+after)
				c.batch.Reset()
				if err, want := c.batch.Add().Load(place[:len(text)]), Validate([]byte(text)); (err == nil) != (want == nil) {
					t.Fatalf("Load(%q) before %q = %v, want %v", text, after, err, want)
				}
			}
		}
	}
}
