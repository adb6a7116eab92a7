package explain

import (
	"fmt"
	"strings"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/delta"
)

// Text lays an explanation out for a person.
func (x *Explanation) Text() string {
	var text strings.Builder
	for _, s := range x.Steps {
		switch {
		case s.Kind == "input":
			fmt.Fprintf(&text, "input %s\n", x.Input)
		case s.Branch > 0:
			fmt.Fprintf(&text, "%s, event %d\n", s.Step, s.Branch)
		default:
			fmt.Fprintln(&text, s.Step)
		}
		for _, line := range s.lines() {
			fmt.Fprintf(&text, "  %s\n", line)
		}
	}
	for _, result := range x.Results {
		fmt.Fprintln(&text, result.text())
	}
	if x.Unfollowed > 0 {
		fmt.Fprintf(&text, "%d more events came of it, and are not shown\n", x.Unfollowed)
	}
	return text.String()
}

func (s *Step) lines() (lines []string) {
	if s.Key != nil {
		lines = append(lines, fmt.Sprintf("key %q", *s.Key))
	}
	for _, lookup := range s.Lookups {
		lines = append(lines, lookupLines(lookup)...)
	}
	if s.Skipped {
		return append(lines, "skipped: its when is not true")
	}
	noun := "rule"
	verb := "fired"
	if s.Kind == "parse" {
		noun = "pattern"
		verb = "matched"
	}
	if s.Version != "" && s.Rules == nil {
		lines = append(lines, fmt.Sprintf("no %s %s", noun, verb))
	}
	for _, id := range s.Rules {
		lines = append(lines, fmt.Sprintf("%s %s %s", noun, delta.Name(id), verb))
	}
	if s.Version != "" {
		lines = append(lines, "version "+s.Version)
	}
	lines = append(lines, s.Notes...)
	if s.Kept {
		lines = append(lines, "kept back; the rest is what follows if nothing else arrives")
	}
	for _, change := range s.Changes {
		lines = append(lines, change.String())
	}
	if s.Time != "" {
		lines = append(lines, "time "+s.Time)
	}
	switch {
	case s.Emitted > 1:
		lines = append(lines, fmt.Sprintf("makes %d events", s.Emitted))
	case lines == nil && s.Emitted == 1:
		lines = append(lines, "no change")
	case lines == nil:
		lines = append(lines, "the event ends here")
	}
	return lines
}

func lookupLines(l report.Lookup) []string {
	var parts []string
	for i, value := range l.Key {
		parts = append(parts, delta.Show(value))
		if l.Fields != nil {
			parts[i] = l.Fields[i] + " = " + parts[i]
		}
	}
	question := "key " + strings.Join(parts, ", ")
	if l.Fields == nil {
		question = fmt.Sprintf("lookup(%s, %s)", l.Table, parts[0])
	}
	if l.AsOf != "" {
		question += ", as of " + l.AsOf
	}
	lines := []string{question, "row " + delta.Show(l.Row)}
	if l.Row == nil {
		lines[1] = "miss: " + l.Reason
	}
	if l.Detail != "" {
		lines[1] += " (" + l.Detail + ")"
	}
	if l.Version != "" {
		lines = append(lines, "version of "+l.Version)
	}
	for _, near := range l.Near {
		lines = append(lines, fmt.Sprintf("near: key %q %s; it would match %s", near.Key, near.Differs, near.Remedy))
	}
	return lines
}

func (r Result) text() string {
	switch {
	case r.Fate == dropped:
		return "dropped by " + r.Step
	case r.Fate == failed && r.Output == "":
		return fmt.Sprintf("fails in %s, which stops the run: %s", r.Step, delta.Name(r.Error))
	case r.Fate == failed:
		return fmt.Sprintf("fails in %s, and goes to output %s: %s", r.Step, r.Output, delta.Name(r.Error))
	}
	text := "output " + r.Output
	if r.Record.Key != nil {
		text += "\n  key " + delta.Show(r.Record.Key)
	}
	if r.Record.Headers != nil {
		text += "\n  headers " + delta.Show(r.Record.Headers)
	}
	if r.Record.Tombstone {
		return text + "\n  a tombstone"
	}
	return fmt.Sprintf("%s\n  %s", text, r.Event)
}
