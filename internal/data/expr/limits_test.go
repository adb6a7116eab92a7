package expr_test

import (
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
)

func TestExpressionsPastTheLimitsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`"` + strings.Repeat("a", 256<<10) + `"`:               "256 KiB",
		"[" + strings.Repeat("a,", 21_000) + "a]":              "maximum allowed nodes",
		`a matches "` + strings.Repeat("a", 17<<10) + `"`:      "16 KiB",
		`a matches "` + strings.Repeat("[ab]{1000}", 21) + `"`: "steps",
	} {
		if _, err := expr.Compile(text, new(event.Layout)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %.200v, want %q", text, err, want)
		}
	}
}
