package eventtime

import (
	"math/rand/v2"
	"testing"
	"time"

	"example.com/garnish/internal/data/event"
)

func TestTheFastLaneReadsTimesAsTheParserDoes(t *testing.T) {
	parser, err := parserIn("", "Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		at := time.Unix(random.Int64N(4.3e9)-1e8, random.Int64N(1e9)).UTC().Truncate([]time.Duration{1, 1e3, 1e6, 1e9}[random.IntN(4)])
		value := []byte(at.Format(`"` + time.RFC3339Nano + `"`))
		if random.IntN(2) == 0 {
			value[1+random.IntN(len(value)-2)] = "0123456789:-.Z "[random.IntN(15)]
		}
		if got, ok := parseUTC(value); ok {
			taken++
			if want, err := parser.ParseStd(value); err != nil || got != event.TimeOf(want) {
				t.Fatalf("%s is read as %s, want %s, %v", value, got.Std(), want, err)
			}
		}
	}
	if taken < 20_000 {
		t.Errorf("only %d times took the fast lane", taken)
	}
}
