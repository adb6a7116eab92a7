package expr

import (
	"testing"

	"example.com/garnish/internal/data/event"
)

func BenchmarkValue(b *testing.B) {
	for name, text := range map[string]string{
		"integers": `qty * 3 + 1`, "money": `round(price * qty * 1.19, 2)`, "quotient": `price / 7`, "condition": `price > 10.5 and country != "FR"`,
	} {
		b.Run(name, func(b *testing.B) {
			var layout event.Layout
			p, err := Compile(text, &layout)
			if err != nil {
				b.Fatal(err)
			}
			batch, record := event.NewBatch(&layout), []byte(`{"price":219.99,"qty":3,"country":"DE"}`)
			for b.Loop() {
				batch.Reset()
				e := batch.Add()
				_ = e.Load(record)
				if _, err := p.Value(e, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
