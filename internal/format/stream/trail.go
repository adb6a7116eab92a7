package stream

import (
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"slices"

	"example.com/garnish/internal/data/source"
)

// ErrChanged says that a position was not taken in the text that is there now.
var ErrChanged = errors.New("it is no longer the file that was being read")

// Sample is the checksum of a stretch of text.
type Sample struct {
	At   int64  `json:"at"`
	Size int    `json:"n"`
	Sum  uint32 `json:"sum"`
}

// trail holds samples by which a text is known again: of its start, and around
// the latest chunk. They come in several sizes because only those that end
// before a position count for it. So the text may grow, and a bad record that
// stopped a run may be mended.
type trail struct{ head, recent []Sample }

func (t *trail) note(at int64, data []byte, eol byte) {
	const headSamples, longest, tailBytes = 8, 1024, 256
	if len(data) == 0 {
		return
	}
	t.recent = slices.Delete(t.recent, 0, max(len(t.recent)-1, 0))
	first := len(t.recent)
	add := func(from, to int) {
		t.recent = append(t.recent, Sample{at + int64(from), to - from, crc32.ChecksumIEEE(data[from:to])})
	}
	firstLine := bytes.IndexByte(data[:min(len(data), longest)], eol) + 1
	for _, size := range [...]int{firstLine, 16, 128, longest} {
		if 0 < size && size < len(data) {
			add(0, size)
		}
	}
	add(max(len(data)-tailBytes, 0), len(data))
	if len(t.head) < headSamples {
		t.head = append(t.head, t.recent[first:]...)
	}
}

// Samples returns what Resume needs for any position in the latest chunk.
func (in *Input) Samples() []Sample {
	samples := slices.Concat(in.trail.head, in.trail.recent)
	slices.SortFunc(samples, func(a, b Sample) int { return cmp.Or(cmp.Compare(a.At, b.At), a.Size-b.Size) })
	return slices.Compact(samples)
}

// Resume moves a new Input to a position, or returns ErrChanged if the text
// before it does not agree with the samples. A position after a line must
// still be at the end of one.
func (in *Input) Resume(to source.Position, samples []Sample, afterLine bool) error {
	for _, sample := range samples {
		if sample.At < in.offset || sample.At+int64(sample.Size) > to.Offset {
			continue
		}
		data, err := in.peekAt(sample.At, sample.Size)
		if err != nil {
			return err
		}
		if crc32.ChecksumIEEE(data) != sample.Sum {
			return ErrChanged
		}
		in.trail.head = append(in.trail.head, sample)
	}
	const keptSamples = 12
	if extra := len(in.trail.head) - keptSamples; extra > 0 {
		in.trail.head = slices.Delete(in.trail.head, keptSamples/2, keptSamples/2+extra)
	}
	if to.Offset > in.offset {
		if _, err := in.peekAt(to.Offset-1, 1); err != nil {
			return err
		}
		if around, _ := in.Peek(2); afterLine && len(around) == 2 && !bytes.ContainsAny(around, "\r\n") {
			return ErrChanged
		}
		in.next++
	}
	in.offset, in.line = to.Offset, to.Line
	return nil
}

func (in *Input) peekAt(offset int64, size int) (data []byte, err error) {
	err = in.advance(offset)
	if err == nil {
		data, err = in.Peek(size)
	}
	if IsEnd(err) {
		return nil, ErrChanged
	}
	return data, err
}
