package plan

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task"
)

func (p *Plan) compileSkips() (problems config.Problems) {
	for _, position := range p.options.Skip {
		place, ok := parsePlace(position)
		if !ok {
			problems = append(problems, config.Problemf(p.Pipeline, "",
				"--skip takes a position as errors print it, FILE:LINE or TOPIC[PARTITION]:OFFSET, not %q", position))
		}
		p.Skips = append(p.Skips, &task.Skip{Place: place})
	}
	p.Chain.Skips = p.Skips
	return problems
}

// WarnOfIdleSkips follows a run, which a mistyped position ends at the very event that was meant.
func (p *Plan) WarnOfIdleSkips() {
	for _, skip := range p.Skips {
		if !skip.Met.Load() {
			p.Log.Warn(fmt.Sprintf(
				"--skip %s matched no event in this run; unless an earlier run or another instance has passed it, write it exactly as the error does", skip.Place))
		}
	}
}

func parsePlace(text string) (place event.Place, ok bool) {
	colon := strings.LastIndexByte(text, ':')
	line, err := strconv.ParseUint(text[colon+1:], 10, 63)
	return event.Place{Origin: text[:max(colon, 0)], Line: int64(line)}, colon > 0 && err == nil
}
