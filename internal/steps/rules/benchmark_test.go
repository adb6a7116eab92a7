package rules

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

func BenchmarkChangeOneRuleOfAThousand(b *testing.B) {
	r, rows := newRig(b, "all"), make([]table.Row, 1000)
	for n := range rows {
		id := n * 389 % len(rows)
		rows[n] = table.Row{
			Key:  fmt.Append(nil, "r", id),
			JSON: fmt.Appendf(nil, `{"id":"r%d","when":"shop == %[1]d and amount > %d and count <= 3","set":{"risk":"7"}}`, id, n),
		}
	}
	event.NewBatch(r.env.Layout)
	for version := 0; b.Loop(); version++ {
		rows[0].JSON = fmt.Appendf(nil, `{"id":"r0","when":"amount == %d"}`, version)
		compiled, err := r.book.Compile(slices.Values(rows), math.MaxInt64)
		must(b, err)
		compiled.Adopt()
	}
}
