package source

import "cmp"

// Records can become many thousand times larger once they are worked on, so chunks
// start small, and grow by at most this factor at a time.
const (
	firstChunkBytes = 2 << 10
	chunkGrowth     = 4
)

// Sizer learns the Size for one job's chunks, up to a largest.
type Sizer struct {
	Size    int
	largest int
}

// NewSizer returns a Sizer that knows nothing yet.
func NewSizer(largest int) Sizer { return Sizer{Size: min(firstChunkBytes, largest), largest: largest} }

// Fit moves towards the Size at which records like these would fill half of some
// room, given the share of it that they have used.
func (s *Sizer) Fit(records []Record, used float64) {
	if len(records) == 0 {
		return
	}
	sizeBytes := 0
	for i := range records {
		sizeBytes += cmp.Or(len(records[i].Raw), len(records[i].JSON), 1)
	}
	s.Size = int(max(1, min(float64(sizeBytes)/(2*used), float64(min(chunkGrowth*s.Size, s.largest)))))
}
