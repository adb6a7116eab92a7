package keysort

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortAgreesWithComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		shared := bytes.Repeat([]byte{7}, random.IntN(2)*random.IntN(2*maxDepth))
		keys, ids := make([][]byte, random.IntN(8*minRadixItems)), []uint32{}
		for i := range keys {
			keys[i], ids = slices.Clone(shared), append(ids, uint32(i))
			for range random.IntN(20) {
				keys[i] = append(keys[i], "\x00\x00\x01\xff"[random.IntN(4)])
			}
		}
		Sort(ids, func(id uint32) []byte { return keys[id] })
		for i, want := range slices.SortedFunc(slices.Values(keys), bytes.Compare) {
			if got := keys[ids[i]]; !bytes.Equal(got, want) {
				t.Fatalf("key %d is %x, want %x", i, got, want)
			}
		}
		slices.Sort(ids)
		if len(slices.Compact(ids)) != len(keys) {
			t.Fatal("an ID was lost")
		}
	}
}
