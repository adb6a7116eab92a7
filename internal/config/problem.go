package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func sorted(ps Problems) Problems {
	return slices.SortedStableFunc(slices.Values(ps), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Place.Line, b.Place.Line), cmp.Compare(a.Place.Column, b.Place.Column))
	})
}

// Problemf returns a problem with the setting at path, with secrets removed.
func Problemf(p *Pipeline, path, format string, args ...any) Problem {
	return Problem{Place: Locate(p, path), Message: Redactor(p)(fmt.Sprintf(format, args...))}
}

// findings gathers problems, and remembers which settings they concern so that
// one mistake is reported once and not again through its consequences.
type findings struct {
	problems Problems
	faulty   map[string]bool // paths with a problem; nothing more is said at or below them
	unread   map[string]bool // those of them that the decoder had to leave out
	partial  map[string]bool // the parents of those
}

func newFindings() *findings {
	return &findings{faulty: map[string]bool{}, unread: map[string]bool{}, partial: map[string]bool{}}
}

func (f *findings) add(at Place, format string, args ...any) {
	f.problems = append(f.problems, Problem{Place: at, Message: fmt.Sprintf(format, args...)})
}

func (f *findings) markUnread(path string) {
	f.faulty[path], f.unread[path], f.partial[parent(path)] = true, true, true
}

// hasUnread reports whether a setting directly under path was left out.
func (f *findings) hasUnread(path string) bool { return f.partial[path] }

func (f *findings) isFaulty(path string) bool {
	for !f.faulty[path] && path != "" {
		path = parent(path)
	}
	return f.faulty[path]
}

// isFaultyWithin is isFaulty for path and for everything below it.
func (f *findings) isFaultyWithin(path string) bool {
	for faulty := range f.faulty {
		if strings.HasPrefix(faulty, path+".") {
			return true
		}
	}
	return f.isFaulty(path)
}

// err returns the problems as an error, or nil if there are none.
func (f *findings) err(p *Pipeline) error {
	if len(f.problems) == 0 {
		return nil
	}
	redact := Redactor(p)
	var problems Problems
	seen := map[Problem]bool{} // An anchor's problem is found at each of its aliases.
	for _, problem := range sorted(f.problems) {
		problem.Message = strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(redact(problem.Message))
		if !seen[problem] {
			seen[problem] = true
			problems = append(problems, problem)
		}
	}
	return problems
}
