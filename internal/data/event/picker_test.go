package event

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestAPickerFindsWhatItsPathsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, c := range append(newScanCheckers(), newScanChecker([]string{"a.b"})) {
		picker := NewPicker(c.paths)
		for range 2000 {
			object, picked := []byte(randomObject(random, 4)), 0
			for i, got := range picker.In(object) {
				if want := c.paths[i].In(object); i != picked || !bytes.Equal(got, want) {
					t.Fatalf("%q in %s is %q, want %q", c.paths[i], object, got, want)
				}
				picked++
			}
			if picked != len(c.paths) {
				t.Fatalf("picked %d of %d", picked, len(c.paths))
			}
		}
	}
}

func TestPickingAFewFieldsAllocatesNothing(t *testing.T) {
	picker, object, size := NewPicker([]*Path{ParsePath("a"), ParsePath("b.c")}), []byte(`{"a":1,"b":{"c":22},"d":3}`), 0
	allocations := testing.AllocsPerRun(10, func() {
		size = 0
		for _, value := range picker.In(object) {
			size += len(value)
		}
	})
	if allocations != 0 || size != len("122") {
		t.Errorf("picked %d bytes with %v allocations", size, allocations)
	}
}
