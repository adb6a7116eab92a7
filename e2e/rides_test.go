package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

// The rides are a job with every kind of state, in two halves. The first leaves
// open windows, and events that wait for riders whom only the second brings. No
// result depends on the wall clock, or on how partitions interleave.

const (
	ridePartitions = 4
	rideTimes      = "time: at, lateness: 5m, idle: 36500d"
	rideSteps      = `steps:
  - join: {table: riders, key: card, into: rider, wait: {for: 36500d, keep_order: card}}
  - features: {key: card, compute: {rides: {fn: count, over: 90m}, spent: {fn: sum, of: fare}}}
  - dedupe: {key: id, within: 1d}
  - copy: rides
  - window: {key: card, tumble: 1h, compute: {rides: {fn: count}, most: {fn: max, of: fare}}}
`
	rideTables  = "tables:\n  riders: {file: riders.jsonl, follow: true, key: card}\n"
	ridesToFile = "outputs:\n  rides: {file: rides.jsonl}\n  hours: {file: hours.jsonl}\n"
)

var rideOutputs = []string{"rides", "hours"}

func ridesToTopics(prefix string) string {
	return fmt.Sprintf("outputs:\n  rides: {topic: %s.rides}\n  hours: {topic: %[1]s.hours}\n", prefix)
}

// rides returns the events of half 0 or 1, each in its card's partition.
func rides(half int) (records []*kgo.Record) {
	const count = 120
	add := func(id, card, minute int) {
		at := time.Date(2024, 5, 1, 0, minute, 0, 0, time.UTC).Format(time.RFC3339)
		records = append(records, testkit.Record(int32(card%ridePartitions), "", fmt.Sprintf(`{"id":%d,"card":%d,"fare":%d,"at":%q}`, id, card, id%7+1, at)))
	}
	for i := half * count; i < (half+1)*count; i++ {
		add(i, i%12, i)
		if i >= 100 && i%3 == 0 {
			add(1000+i, 12+i%5, i)
		}
		if half == 1 && i%10 == 0 {
			add(i-count, i%12, i) // a repeat of the first half's
		}
	}
	for card := range half * ridePartitions {
		add(2000+card, card, 600) // closes the windows
	}
	return records
}

func riders(half int) string {
	return lines([]int{12, 5}[half], func(i int) string { return fmt.Sprintf("{\"card\":%d,\"name\":\"r%[1]d\"}\n", half*12+i) })
}

func values(records []*kgo.Record) string {
	return lines(len(records), func(i int) string { return string(records[i].Value) + "\n" })
}

func (s *site) garnish(args ...string) *product.Process {
	return product.Start(s.t, product.Command(s.dir, args...))
}

// sameLines ignores their order.
func (s *site) sameLines(what, got, want string) {
	s.t.Helper()
	if g, w := slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(want)); len(w) == 0 || !slices.Equal(g, w) {
		only := func(these, those []string) []string {
			return slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(those, line) })
		}
		s.t.Errorf("%s: got %d lines, want %d; unwanted:\n%s\nmissing:\n%s", what, len(g), len(w), only(g, w), only(w, g))
	}
}
