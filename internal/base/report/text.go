package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

const keysShown = 3

// Text lays a summary out for a person.
func Text(s *Summary) string {
	var text strings.Builder
	text.WriteString(s.Pipeline + ": ")
	if s.Stopped {
		text.WriteString("stopped after ")
	}
	fmt.Fprintf(&text, "%s in %.2fs (%s a second", counted(s.Events, "event"), s.Seconds, Number(int64(s.EventsPerSecond)))
	if len(s.Tables) > 0 {
		fmt.Fprintf(&text, " after %.2fs loading tables", s.LoadSeconds)
	}
	text.WriteString(")\n")
	lines := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, table := range s.Tables {
		fmt.Fprintf(lines, "  table %s\t%s\n", table.Name, tableText(table))
	}
	for _, join := range s.Joins {
		fmt.Fprintf(lines, "  %s\t%s\n", join.Step, joinText(join))
		if len(join.MissingKeys) > 0 {
			fmt.Fprintf(lines, "  \tmissing most often: %s\n", keysText(join.MissingKeys))
		}
		for _, hint := range join.Hints {
			fmt.Fprintf(lines, "  \thint: %s\n", hint.Text)
		}
	}
	for _, step := range s.Steps {
		if figures := stepText(step); figures != "" {
			fmt.Fprintf(lines, "  %s\t%s\n", step.Step, figures)
		}
	}
	for _, set := range s.RuleSets {
		writeRuleSet(lines, set)
	}
	for _, output := range s.Outputs {
		fmt.Fprintf(lines, "  output %s\t%s\n", output.Name, counted(output.Events, "event"))
	}
	for _, name := range s.NeverSeen {
		fmt.Fprintf(lines, "  never seen\t%s\n", unseenText(name))
	}
	if s.Errors > 0 {
		fmt.Fprintf(lines, "  errors\t%s went to on_error\n", counted(s.Errors, "event"))
	}
	if s.Parked > 0 {
		fmt.Fprintf(lines, "  waiting\t%s, kept in the state for the next run\n", counted(s.Parked, "event"))
	}
	_ = lines.Flush() // a strings.Builder does not fail
	return text.String()
}

func unseenText(n UnseenName) string {
	text := fmt.Sprintf("%q in %s, read at %s", n.Name, n.Of, n.Place)
	if n.Within != "" {
		text += " (" + n.Within + ")"
	}
	if n.Near != "" {
		text += fmt.Sprintf("; did you mean %q?", n.Near)
	}
	return text
}

func tableText(t Table) string {
	parts := []string{counted(t.Rows, "row")}
	for _, figure := range []struct {
		count int64
		noun  string
	}{
		{t.Versions, "version"}, {t.Repeats, "repeated key"}, {t.Skipped, "skipped row"},
		{t.Reloads, "reload"}, {t.Refused, "refused reload"},
	} {
		if figure.count > 0 {
			parts = append(parts, counted(figure.count, figure.noun))
		}
	}
	if t.OnDisk {
		parts = append(parts, "on disk")
	}
	return strings.Join(parts, ", ")
}

func joinText(j Join) string {
	if j.Hits+j.Misses+j.Waited == 0 {
		return "no events"
	}
	// Rounded down, so that 100% means that nothing missed.
	parts := []string{fmt.Sprintf("%.1f%% hit (%s of %s)", math.Floor(j.HitRate*1000+1e-9)/10, Number(j.Hits), Number(j.Hits+j.Misses))}
	reasons := slices.SortedFunc(maps.Keys(j.Reasons), func(a, b string) int {
		return cmp.Or(cmp.Compare(j.Reasons[b], j.Reasons[a]), cmp.Compare(a, b))
	})
	for _, reason := range reasons {
		parts = append(parts, Number(j.Reasons[reason])+" "+reason)
	}
	text := strings.Join(parts, ", ")
	if j.Waited > 0 {
		text += "; " + Number(j.Waited) + " waited"
	}
	return text
}

// keysText quotes the keys, which shows stray spaces and disarms control codes.
func keysText(keys []KeyCount) string {
	var parts []string
	for _, key := range keys[:min(keysShown, len(keys))] {
		parts = append(parts, fmt.Sprintf("%q (%s)", key.Key, Number(key.Count)))
	}
	return strings.Join(parts, ", ")
}

func counted(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return Number(count) + " " + noun
}

// Number writes a count with commas between the thousands.
func Number(count int64) string {
	digits := strconv.FormatInt(count, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
