package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problems is everything that is wrong with a pipeline.
type Problems []Problem //nolint:errname // Named after its elements.

// Error gives one problem a line, in order of position.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range slices.SortedStableFunc(slices.Values(ps), comparePlaces) {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

func comparePlaces(a, b Problem) int {
	return cmp.Or(cmp.Compare(a.Place.Line, b.Place.Line), cmp.Compare(a.Place.Column, b.Place.Column))
}

// Problem is one thing that is wrong with a pipeline.
type Problem struct { //nolint:errname // It is a finding first, and an error for convenience.
	Place   Place
	Message string
}

func (p Problem) Error() string { return cmp.Or(p.Place.String(), "pipeline") + ": " + p.Message }

// Place is a position in a pipeline file, counted in characters from 1. For a
// pipeline built in Go, File holds the path of a setting and Line is 0.
type Place struct {
	File         string
	Line, Column int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", cmp.Or(p.File, "pipeline"), p.Line, p.Column)
}
