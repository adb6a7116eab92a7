package state

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/garnish/internal/data/event"
)

func benchmarkStore(b *testing.B, memoryBytes int64) *Store {
	b.ReportAllocs()
	return openTask(b, openDB(b, b.TempDir(), Options{MemoryBytes: memoryBytes}), 0)
}

// beginEvent commits as a runner would, at a million events a second.
func beginEvent(b *testing.B, store *Store, n int) {
	if n%1_000_000 == 0 || store.Full() {
		check(b, store.Commit(true))
	}
	store.Begin()
}

func numbered(dst []byte, n int) []byte { return binary.BigEndian.AppendUint64(dst[:0], uint64(n)) }

func BenchmarkHotKeys(b *testing.B) {
	for _, size := range []int{100, 600} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			store := benchmarkStore(b, 512<<20)
			space, random := store.Space("s"), rand.New(rand.NewPCG(1, 1))
			var key []byte
			value := make([]byte, size)
			for n := 1; b.Loop(); n++ {
				beginEvent(b, store, n)
				key = numbered(key, random.IntN(100_000))
				copy(value, space.Get(key, nil))
				value[n%size] = byte(n)
				space.Set(key, nil, value)
			}
		})
	}
}

// BenchmarkOpenSessions gives every event a new key and a timer.
func BenchmarkOpenSessions(b *testing.B) {
	store := benchmarkStore(b, 128<<20)
	space := store.Space("s")
	var key []byte
	for n := 1; b.Loop(); n++ {
		beginEvent(b, store, n)
		key = numbered(key, n)
		space.Get(key, nil)
		space.Set(key, nil, key)
		space.Timers(0).Set(event.Time(n), key, nil, nil)
	}
}

// BenchmarkTimerQueue fires each timer a million events after it was set.
func BenchmarkTimerQueue(b *testing.B) {
	store := benchmarkStore(b, 64<<20)
	timers := store.Space("s").Timers(0)
	var key []byte
	for n := 1; b.Loop(); n++ {
		beginEvent(b, store, n)
		key = numbered(key, n)
		timers.Set(event.Time(n+1_000_000), key, nil, nil)
		timers.Pop(event.Time(n))
	}
}

func BenchmarkNextTimer(b *testing.B) {
	timers := benchmarkStore(b, 0).Space("s").Timers(0)
	for b.Loop() {
		timers.Next()
	}
}

// BenchmarkPages passes incompressible pages through a queue of 256 MiB.
func BenchmarkPages(b *testing.B) {
	const pageBytes, queuePages = 32 << 10, 8 << 10
	store := benchmarkStore(b, 128<<20)
	local := store.Space("s").Local()
	var piece []byte
	page := make([]byte, pageBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(page) // it never fails
	b.SetBytes(pageBytes)
	for n := 1; b.Loop(); n++ {
		beginEvent(b, store, n)
		piece = numbered(piece, n)
		local.Set(piece, page)
		if n > queuePages {
			piece = numbered(piece, n-queuePages)
			local.Get(piece)
			local.Delete(piece)
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		check(b, openDB(b, b.TempDir(), Options{MemoryBytes: 4 << 30, Scratch: true}).Close())
	}
}
