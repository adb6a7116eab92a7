package launch

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task"
)

func (e *Engine) compileSkips() (problems config.Problems) {
	for _, position := range e.options.Skip {
		place, ok := parsePlace(position)
		if !ok {
			problems = append(problems, config.Problemf(e.pipeline, "",
				"--skip takes a position as errors print it, FILE:LINE or TOPIC[PARTITION]:OFFSET, not %q", position))
		}
		e.skips = append(e.skips, &task.Skip{Place: place})
	}
	e.chain.Skips = e.skips
	return problems
}

// warnOfIdleSkips follows a run, which a mistyped position ends at the very event that was meant.
func (e *Engine) warnOfIdleSkips() {
	for _, skip := range e.skips {
		if !skip.Met.Load() {
			e.options.Log.Warn(fmt.Sprintf(
				"--skip %s matched no event in this run; unless an earlier run or another instance has passed it, write it exactly as the error does", skip.Place))
		}
	}
}

func parsePlace(text string) (place event.Place, ok bool) {
	colon := strings.LastIndexByte(text, ':')
	line, err := strconv.ParseUint(text[colon+1:], 10, 63)
	return event.Place{Origin: text[:max(colon, 0)], Line: int64(line)}, colon > 0 && err == nil
}
