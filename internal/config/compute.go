package config

import (
	"regexp"

	"example.com/garnish/internal/data/expr"
)

// arithmetic finds what no name of a field is likely to hold.
var arithmetic = regexp.MustCompile(`\*| [-+/?] |^\w+\(`)

// computes checks the aggregates at path. Only rolling ones have windows of their own.
func (c *checker) computes(path string, computes []Compute, rolling bool) {
	for i := range computes {
		compute := &computes[i]
		at := child(path, computes[i].Name)
		_, err := expr.Validate(compute.Of, Functions(c.p))
		if err == nil && arithmetic.MatchString(compute.Of) {
			c.reportf(at+".of", "of names a field; work %s out in a set step before this one", compute.Of)
		}
		if compute.Of == "" && compute.Fn != "count" && !c.isFaulty(at+".fn") && !c.hasUnread(at) {
			c.reportf(at+".of", "fn: %s needs of, the field to aggregate", compute.Fn)
		}
		if !rolling {
			c.refuse(at, compute, "applies only in features; here the step's own window says which events count", "over", "delay")
		}
	}
}
