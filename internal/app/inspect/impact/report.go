package impact

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/data/delta"
)

// Report is what candidates would change. Its JSON form is public.
type Report struct {
	Tables []Table `json:"tables"`
	// Events is the size of the sample, of which Changed would come out differently.
	Events  int64 `json:"events"`
	Changed int64 `json:"changed"`
	// Closing is how many results leave only at the end of the sample, as windows
	// do. ClosingChanged of those would be different.
	Closing        int64 `json:"closing,omitempty"`
	ClosingChanged int64 `json:"closing_changed,omitempty"`

	Fields   []Field   `json:"fields"`
	Rules    []Rule    `json:"rules"`
	Outputs  []Output  `json:"outputs"`
	Examples []Example `json:"examples"`
}

// Table is a table and its candidate.
type Table struct {
	Name       string `json:"name"`
	Candidate  string `json:"candidate"`
	RowsBefore int64  `json:"rows_before"`
	RowsAfter  int64  `json:"rows_after"`
}

// Field is a field that would be different in so many events.
type Field struct {
	Field  string `json:"field"`
	Events int64  `json:"events"`
}

// Rule is a rule that is edited, or that would fire on other events.
type Rule struct {
	Step string `json:"step"`
	ID   string `json:"id"`
	// Edit is "added", "removed", "edited" or "".
	Edit string `json:"edit,omitempty"`
	// These count the events that it fires on.
	Before int64 `json:"before"`
	After  int64 `json:"after"`
	Gained int64 `json:"gained"`
	Lost   int64 `json:"lost"`
	// Changed counts those, on either side, that would come out differently.
	Changed int64 `json:"changed"`
}

// Output is how many events an output gets.
type Output struct {
	Name   string `json:"name"`
	Before int64  `json:"before"`
	After  int64  `json:"after"`
}

// Example is one event that would change.
type Example struct {
	Place string          `json:"place"`
	Event json.RawMessage `json:"event,omitempty"`
	// Before and After name its output, or are "" if it does not come out.
	Before  string         `json:"output_before"`
	After   string         `json:"output_after"`
	Gained  []string       `json:"rules_gained,omitempty"`
	Lost    []string       `json:"rules_lost,omitempty"`
	Changes []delta.Change `json:"changes,omitempty"`
	// Error is why the event would fail, where it does not now.
	Error string `json:"error,omitempty"`
}

// maxLines bounds each list in the text.
const maxLines = 20

// Text lays the report out for a person.
func (r *Report) Text() string {
	var text strings.Builder
	n := report.Number
	for _, t := range r.Tables {
		fmt.Fprintf(&text, "table %s: %s rows now, %s in %s\n", t.Name, n(t.RowsBefore), n(t.RowsAfter), t.Candidate)
	}
	fmt.Fprintf(&text, "%s of %s events would change (%.1f%%)\n", n(r.Changed), n(r.Events), 100*float64(r.Changed)/float64(max(r.Events, 1)))
	if r.Closing > 0 {
		fmt.Fprintf(&text, "%s of the %s results that leave at the end would change\n", n(r.ClosingChanged), n(r.Closing))
	}
	list(&text, "field\tevents", r.Fields, func(f Field) string { return delta.Name(f.Field) + "\t" + n(f.Events) })
	list(&text, "rule\tfires now\twould fire\tgained\tlost\tevents changed", r.Rules, func(rule Rule) string {
		name := delta.Name(rule.ID)
		if rule.Edit != "" {
			name += " (" + rule.Edit + ")"
		}
		return strings.Join([]string{name, n(rule.Before), n(rule.After), n(rule.Gained), n(rule.Lost), n(rule.Changed)}, "\t")
	})
	list(&text, "output\tnow\twould get", r.Outputs, func(o Output) string { return o.Name + "\t" + n(o.Before) + "\t" + n(o.After) })
	for _, example := range r.Examples {
		example.write(&text)
	}
	return text.String()
}

func list[T any](text *strings.Builder, header string, items []T, line func(T) string) {
	if len(items) == 0 {
		return
	}
	lines := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(lines, "\n%s\n", header)
	for _, item := range items[:min(len(items), maxLines)] {
		fmt.Fprintln(lines, line(item))
	}
	_ = lines.Flush() // a strings.Builder does not fail
	if len(items) > maxLines {
		fmt.Fprintf(text, "and %d more, which --json lists\n", len(items)-maxLines)
	}
}

func (e Example) write(text *strings.Builder) {
	fmt.Fprintf(text, "\n%s: %s\n", e.Place, delta.Show(e.Event))
	if e.Before != e.After {
		fmt.Fprintf(text, "  output: %s -> %s\n", cmp.Or(e.Before, "none"), cmp.Or(e.After, "none"))
	}
	if e.Error != "" {
		fmt.Fprintf(text, "  would fail: %s\n", delta.Name(e.Error))
	}
	for _, rule := range e.Gained {
		fmt.Fprintf(text, "  would fire %s\n", delta.Name(rule))
	}
	for _, rule := range e.Lost {
		fmt.Fprintf(text, "  would no longer fire %s\n", delta.Name(rule))
	}
	for _, change := range e.Changes {
		fmt.Fprintf(text, "  %s\n", change)
	}
}
