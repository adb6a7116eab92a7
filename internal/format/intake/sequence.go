package intake

import (
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

const (
	// minJitter is the step back in time that any source may take without meaning anything by it.
	minJitter = time.Minute
	// jitterMemory is for how long, in the records' time, a larger step is expected again.
	jitterMemory = time.Hour
	// maxRepeated bounds the keys and versions of repeated hours that are remembered.
	maxRepeated = 1 << 18
)

// Sequence places the local times of the hour that is repeated when the clocks
// go back. Such a time is its first instant, unless only the second keeps the
// records in order, or an hourly series going. A Sequence must see one source's chunks in their order.
type Sequence struct {
	intake *Intake
	zone   *time.Location
	batch  *event.Batch
	key    []*event.Path // of a table's rows; nil for events

	previous event.Time    // the time of the last record
	jitter   time.Duration // the largest step back of late
	jitterAt event.Time    // where that step led
	hourly   hourly

	// A table may be in order of time or of key. These are about its rows in repeated hours.
	latest      map[uint64]event.Time // by the hash of the key
	versions    map[version]uint64    // the hash of each one's text
	previousKey uint64
	interleaved bool // keys take turns, so the table is not in order of key
}

// hourly follows a series that has the same number of records at each hour.
type hourly struct {
	count   int  // of the records at the latest time
	earlier int  // of those an hour before it, or 0
	regular bool // the hour before that had as many, or none
}

func (h *hourly) step(by time.Duration) {
	switch by {
	case 0:
		h.count++
	case time.Hour:
		*h = hourly{count: 1, earlier: h.count, regular: h.earlier == 0 || h.earlier == h.count}
	default:
		*h = hourly{count: 1}
	}
}

// isFull reports whether the latest time has had all its records.
func (h *hourly) isFull() bool { return h.regular && h.count == h.earlier }

type version struct {
	key uint64
	at  event.Time
}

// NewSequence returns the sequence of the records that follow from, with the key
// of a table or nil. It is nil, and does nothing, if no time can be repeated.
func (in *Intake) NewSequence(from source.Position, key []string) *Sequence {
	if in == nil || in.time == nil || !setsClocksBack(config.SourceZones(in.source).Of(true)) {
		return nil
	}
	layout := config.SourceLayout(in.source)
	own, _ := New(in.Name, in.source, layout) // it has compiled before
	s := &Sequence{intake: own, previous: event.NoTime, latest: map[uint64]event.Time{}, versions: map[version]uint64{}}
	if from.Time != 0 {
		s.previous = from.Time
	}
	for _, column := range key {
		s.key = append(s.key, layout.Path(column))
	}
	s.zone = config.SourceZones(in.source).Of(true)
	s.batch = event.NewBatch(layout)
	return s
}

// setsClocksBack reports whether a zone's offset has changed since 1970.
func setsClocksBack(zone *time.Location) bool {
	_, change := time.Unix(0, 0).In(zone).ZoneBounds()
	return !change.IsZero()
}

// Read reads a chunk and settles it.
func (s *Sequence) Read(ctx context.Context, reader source.Reader, chunk *source.Chunk) error {
	err := reader.Read(ctx, chunk)
	if err == nil {
		s.Settle(chunk)
	}
	return err
}

// Settle gives the chunk's records their times. It leaves alone those that it
// cannot read, for Read to report.
func (s *Sequence) Settle(chunk *source.Chunk) {
	if s == nil {
		return
	}
	chunk.Decode()
	for i := range chunk.Records {
		s.batch.Reset()
		record := &chunk.Records[i]
		if record.Filler && s.previous != event.NoTime {
			record.Time = s.previous // its position must still tell the next run
		}
		e := s.batch.Add()
		s.intake.Open(e, record)
		if e.Fate == event.Active {
			s.intake.Shape(e, nil)
		}
		if e.Fate == event.Active {
			s.settle(e, record)
		}
	}
}

func (s *Sequence) settle(e *event.Event, record *source.Record) {
	reading, err := s.intake.times[record.Dates].Read(e.Get(s.intake.time), nil)
	if err != nil || !reading.Local {
		return
	}
	first := event.TimeOf(reading.Time)
	second := first.Add(reading.Repeat)
	switch {
	case second == first:
		record.Time = first
		s.step(first)
	case writtenAbout(record, first, second):
		record.Time = nearest(record.Message.Timestamp, first, second)
		s.step(record.Time)
	case s.key != nil && s.intake.changes == nil:
		s.settleVersion(e, record, first, second)
	case first == s.previous && s.hourly.isFull():
		record.Time = second
		s.step(second)
	default:
		record.Time = s.choose(s.previous, first, second)
		s.step(record.Time)
	}
}

// writtenAbout reports whether a record reached its topic during the repeated hour.
func writtenAbout(record *source.Record, first, second event.Time) bool {
	half := (second - first) / 2
	return record.Message != nil && first-half < record.Message.Timestamp && record.Message.Timestamp < second+half
}

func nearest(to, first, second event.Time) event.Time {
	if to-first < second-to {
		return first
	}
	return second
}

// choose returns the instant that does not go back from previous, if only the second does not.
func (s *Sequence) choose(previous, first, second event.Time) event.Time {
	earliest := previous.Add(-max(s.jitter, minJitter))
	if first < earliest && earliest <= second {
		return second
	}
	return first
}

func (s *Sequence) step(to event.Time) {
	if to > s.jitterAt.Add(jitterMemory) {
		s.jitter = 0
	}
	if to < s.previous {
		s.jitter = max(s.jitter, s.previous.Std().Sub(to.Std()))
		s.jitterAt = to
	}
	s.hourly.step(to.Std().Sub(s.previous.Std()))
	s.previous = to
}

// settleVersion places a table's row, and refuses it if it would replace another.
func (s *Sequence) settleVersion(e *event.Event, record *source.Record, first, second event.Time) {
	spelt, keyed := e.AppendKey(nil, s.key, 0)
	if !keyed {
		return
	}
	if len(s.versions) == maxRepeated {
		clear(s.versions)
		clear(s.latest)
	}
	key := xxh3.Hash(spelt)
	latest, known := s.latest[key]
	known = known && first.Add(-jitterMemory) < latest && latest < second.Add(jitterMemory)
	s.interleaved = s.interleaved || known && key != s.previousKey
	text := xxh3.Hash(e.JSON())
	switch {
	case s.isNextReading(version{key, first}, text):
		record.Time = second
		s.step(second)
	case s.interleaved:
		record.Time = s.choose(s.previous, first, second)
		s.step(record.Time)
	case known:
		record.Time = s.choose(latest, first, second)
		s.step(record.Time)
	default:
		record.Time = first
		s.previous = first // a new key may start over, and that is no disorder
	}
	s.latest[key], s.previousKey = record.Time, key

	place := version{key, record.Time}
	if earlier, taken := s.versions[place]; taken && earlier != text {
		record.JSON = nil
		record.Err = fmt.Errorf("an earlier row has this key and the time %s, which the clocks showed twice that day; write the offset in the times of both",
			e.Get(s.intake.time))
		return
	}
	s.versions[place] = text
}

// isNextReading reports whether a key has another row at a time that is on the hour.
// That is how hourly prices and readings show the repeated hour: 01:00, 02:00, 02:00, 03:00.
func (s *Sequence) isNextReading(place version, text uint64) bool {
	earlier, taken := s.versions[place]
	_, minute, second := place.at.Std().In(s.zone).Clock()
	return taken && earlier != text && minute == 0 && second == 0
}
