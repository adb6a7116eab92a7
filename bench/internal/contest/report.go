package contest

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

func (c Contest) report(turns [][]*Turn, checked []string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n\n", c.Title)
	if len(turns) == 0 {
		return b.String()
	}
	if len(c.Figures) > 0 {
		b.WriteString(c.figureTable(turns))
	} else {
		b.WriteString(c.speedTable(turns))
	}
	agreement := "No engines' outputs were compared"
	if len(checked) > 1 {
		agreement = "Checksums agree: " + strings.Join(checked, ", ")
	}
	fmt.Fprintf(&b, "\n%d events; medians of %d. %s.\n\n", c.Events, len(turns[0]), agreement)
	for i, contestant := range c.Contestants {
		if len(turns[i][0].notes) > 0 {
			fmt.Fprintf(&b, "- %s: %s\n", contestant.Name, notes(turns[i]))
		}
	}
	return b.String()
}

// table has a row for each contestant: its name, its cells and its work.
func (c Contest) table(headings []string, turns [][]*Turn, cells func(contestant int) []string) string {
	var b strings.Builder
	headings = slices.Concat(headings, workHeadings)
	fmt.Fprintf(&b, "| | %s |\n|---|%s\n", strings.Join(headings, " | "), strings.Repeat("--:|", len(headings)))
	for i, contestant := range c.Contestants {
		fmt.Fprintf(&b, "| %s | %s |\n", contestant.Name, strings.Join(append(cells(i), workCells(turns[i])...), " | "))
	}
	return b.String()
}

// speedTable says in each row how many times as fast the first contestant is.
func (c Contest) speedTable(turns [][]*Turn) string {
	headings := []string{"Wall s", "Range", "CPU s", "Peak MiB", "Steady events/s", c.Contestants[0].Name + " is", "Per CPU s"}
	return c.table(headings, turns, func(i int) []string {
		walls := sorted(turns[i], wall)
		return []string{
			fmt.Sprintf("%.2f", median(turns[i], wall)),
			fmt.Sprintf("%.2f–%.2f", walls[0], walls[len(walls)-1]),
			fmt.Sprintf("%.2f", median(turns[i], cpu)),
			fmt.Sprintf("%.0f", median(turns[i], func(t *Turn) float64 { return t.usage.PeakMiB })),
			ifKnown("%.0fk", median(turns[i], func(t *Turn) float64 { return t.steady / 1000 })),
			fmt.Sprintf("%.2fx", median(turns[i], wall)/median(turns[0], wall)),
			fmt.Sprintf("%.2fx", median(turns[i], cpu)/median(turns[0], cpu)),
		}
	})
}

// progress has a turn's figures, for the log.
func (c Contest) progress(t *Turn) string {
	if len(c.Figures) == 0 {
		return fmt.Sprintf("%.2f s, %.2f CPU s, %.0f MiB", wall(t), cpu(t), t.usage.PeakMiB)
	}
	var parts []string
	for _, figure := range c.Figures {
		parts = append(parts, figure.Heading+" "+fmt.Sprintf(figure.Format, t.figures[figure]))
	}
	return strings.Join(parts, ", ")
}

// notes relies on every turn of a contestant making the same notes in the same order.
func notes(turns []*Turn) string {
	var parts []string
	for i, note := range turns[0].notes {
		parts = append(parts, fmt.Sprintf(note.format, median(turns, func(t *Turn) float64 { return t.notes[i].value })))
	}
	return strings.Join(parts, ", ")
}

// unknown fills the cell of a figure that was not measured.
const unknown = "–"

func ifKnown(format string, value float64) string {
	if value == 0 {
		return unknown
	}
	return fmt.Sprintf(format, value)
}

func wall(t *Turn) float64 { return t.usage.Wall.Seconds() }

func cpu(t *Turn) float64 { return t.usage.CPU.Seconds() }

func sorted(turns []*Turn, figure func(*Turn) float64) []float64 {
	values := make([]float64, len(turns))
	for i, turn := range turns {
		values[i] = figure(turn)
	}
	slices.Sort(values)
	return values
}

func median(turns []*Turn, figure func(*Turn) float64) float64 {
	return Sample(sorted(turns, figure)).Median()
}

// Machine describes the hardware and the system, leaving out what the kernel does not tell.
func Machine() string {
	kibibytes, _ := strconv.ParseFloat(find("/proc/meminfo", `MemTotal:\s*(\d+)`), 64)
	return fmt.Sprintf("%d vCPU %s, %s GiB, %s/%s %s", runtime.NumCPU(), find("/proc/cpuinfo", `model name\s*: (.*)`),
		ifKnown("%.0f", kibibytes/(1<<20)), runtime.GOOS, runtime.GOARCH, find("/proc/sys/kernel/osrelease", `([\d.]+)`))
}

func find(path, pattern string) string {
	content, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(content); match != nil {
		return string(match[1])
	}
	return ""
}
