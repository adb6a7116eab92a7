package config

import (
	"regexp"
	"slices"
	"time"

	"example.com/garnish/internal/data/expr"
)

// WholeEvent is the name by which of and set mean the event itself.
const WholeEvent = "."

const (
	// maxRanked bounds the n of top and bottom, which every event reads and writes.
	maxRanked = 1000
	// minHalfLife keeps the number of half-lives between any two times well within 64 bits.
	minHalfLife = time.Millisecond
)

// arithmetic finds what no name of a field is likely to hold.
var arithmetic = regexp.MustCompile(`\*| [-+/?] |^\w+\(`)

// computes checks the aggregates at path. Only rolling ones have windows of their own.
func (c *checker) computes(path string, computes []Compute, rolling bool) {
	for i := range computes {
		compute := &computes[i]
		at := child(path, computes[i].Name)
		c.operandField(at, "of", compute.Of)
		c.operandField(at, "by", compute.By)
		if !c.isFaulty(at+".fn") && !c.hasUnread(at) {
			c.computeNeeds(at, compute)
			c.computeRefuses(at, compute)
		}
		if !rolling {
			c.refuse(at, compute, "applies only in features; here the step's own window says which events count", "over", "delay", "last_events", "exclude_current")
		}
	}
}

func (c *checker) operandField(at, setting, field string) {
	_, err := expr.Validate(field, Functions(c.p))
	if err == nil && arithmetic.MatchString(field) {
		c.reportf(child(at, setting), "%s names a field; work %s out in a set step before this one", setting, field)
	}
}

// computeNeeds reports the settings that a function lacks, or cannot work with.
func (c *checker) computeNeeds(at string, compute *Compute) {
	ordersOrAdds := slices.Contains([]string{"sum", "mean", "stddev", "min", "max", "percentile"}, compute.Fn)
	switch {
	case compute.Of == "" && compute.Fn != "count":
		c.reportf(at+".of", "fn: %s needs of, the field to aggregate", compute.Fn)
	case compute.Of == WholeEvent && ordersOrAdds:
		c.reportf(at+".of", "fn: %s needs a field, not the whole event; for the event with the greatest value, write {fn: top, of: ., by: FIELD}", compute.Fn)
	case ranks(compute) && (compute.By == WholeEvent || compute.By == "" && compute.Of == WholeEvent):
		c.reportf(at+".by", "fn: %s needs by, the field that ranks the events", compute.Fn)
	case compute.Fn == "percentile" && compute.P == nil:
		c.reportf(at+".p", "fn: percentile needs p, as in p: 0.95")
	}
	if compute.N > maxRanked {
		c.reportf(at+".n", "n can be at most %d; for all the values, use fn: list", maxRanked)
	}
	if compute.HalfLife > 0 && compute.HalfLife < minHalfLife {
		c.reportf(at+".half_life", "half_life must be at least %s", minHalfLife)
	}
}

// computeRefuses reports the settings of other functions.
func (c *checker) computeRefuses(at string, compute *Compute) {
	if !ranks(compute) {
		c.refuse(at, compute, "applies only to fn: top and bottom", "by", "n")
	}
	if compute.Fn != "percentile" {
		c.refuse(at, compute, "applies only to fn: percentile", "p")
	}
	if !slices.Contains([]string{"count", "sum", "mean"}, compute.Fn) {
		c.refuse(at, compute, "applies only to fn: count, sum and mean", "half_life")
	}
}

func ranks(compute *Compute) bool { return compute.Fn == "top" || compute.Fn == "bottom" }
