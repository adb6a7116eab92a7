package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"slices"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/workload"
)

// runParts holds a contest for each part of a suite, and sums up how the first contestant did
// against the second. It goes on after a part has failed.
func runParts(whole contest.Contest, parts []workload.Part, opts options, scratch string) error {
	var failures []error
	var logRatios []float64
	for _, part := range parts {
		if len(opts.parts) > 0 && !slices.Contains(opts.parts, part.Name) {
			continue
		}
		c := whole
		c.Title = part.Name + " of " + whole.Title
		c.Contestants = part.Contestants
		if err := choose(&c, opts); err != nil {
			return err
		}
		cpuSeconds, err := c.Run(scratch, opts.runs, os.Stdout)
		if err != nil {
			log.Print(err)
			failures = append(failures, fmt.Errorf("%s has failed", part.Name))
		} else if len(cpuSeconds) > 1 {
			logRatios = append(logRatios, math.Log(cpuSeconds[1]/cpuSeconds[0]))
		}
	}
	if len(logRatios) > 0 {
		var sum float64
		for _, logRatio := range logRatios {
			sum += logRatio
		}
		fmt.Printf("\n%s, per CPU second over %d parts: %.2fx in the geometric mean, and %.2fx at the least.\n",
			whole.Title, len(logRatios), math.Exp(sum/float64(len(logRatios))), math.Exp(slices.Min(logRatios)))
	}
	return errors.Join(failures...)
}
