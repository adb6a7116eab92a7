package format_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format"
)

func TestOddCellsGiveTheSameValidRecordsFromAnyPosition(t *testing.T) {
	cells := strings.Split(`|| |a|b|1|2|3|007|1.250|2,5|-|+|.|()|(5)|$|$5|5 €|n/a|True|Total|Total x|"|""|"x"|"x\""|\|é|2024|a@b.c`, "|")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 500 {
		width, delimiter := 1+random.IntN(3), pick(",", ";")
		var text strings.Builder
		for i := range width * (1 + random.IntN(5)) {
			text.WriteString(pick(cells...))
			if (i+1)%width == 0 {
				text.WriteString("\n")
			} else {
				text.WriteString(delimiter)
			}
		}
		settings := config.Source{Quoting: pick("", "", "none", "backslash"), Totals: pick("", "skip"), Types: config.Types{All: pick("", "", "number")}}
		if random.IntN(3) == 0 {
			settings.Columns = []string{"a", "b", "c"}[:width]
		}
		expectValid(t, checkInvariants(t, "f.csv", text.String(), format.Options{Source: settings, Whole: random.IntN(2) == 0}, 3))
	}
}
