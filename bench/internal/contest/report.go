package contest

import (
	"fmt"
	"math"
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
	agreement := "No outputs were compared"
	if len(checked) > 1 {
		agreement = "Checksums agree: " + strings.Join(checked, ", ")
	}
	fmt.Fprintf(&b, "\n%d events; medians of %d. %s.\n\n", c.Events, len(turns[0]), agreement)
	for i, contestant := range c.Contestants {
		b.WriteString(notes(contestant.Name, turns[i]))
	}
	return b.String()
}

func (c Contest) speedTable(turns [][]*Turn) string {
	var b strings.Builder
	peerWall := math.Inf(1)
	for i, contestant := range c.Contestants {
		if contestant.Role == Peer {
			peerWall = min(peerWall, median(turns[i], wall))
		}
	}
	b.WriteString("| Engine | Wall s | Range | CPU s | Peak MiB | Steady events/s | Speed against the faster peer |\n")
	b.WriteString("|---|--:|--:|--:|--:|--:|--:|\n")
	for i, contestant := range c.Contestants {
		walls := sorted(turns[i], wall)
		fmt.Fprintf(&b, "| %s | %.2f | %.2f–%.2f | %.2f | %.0f | %s | %s |\n",
			contestant.Name, median(turns[i], wall), walls[0], walls[len(walls)-1],
			median(turns[i], func(t *Turn) float64 { return t.usage.CPU.Seconds() }),
			median(turns[i], func(t *Turn) float64 { return t.usage.PeakMiB }),
			ifKnown("%.0fk", median(turns[i], func(t *Turn) float64 { return t.steady / 1000 })),
			ifKnown("%.2fx", peerWall/median(turns[i], wall)))
	}
	return b.String()
}

// notes relies on every turn of a contestant making the same notes in the same order.
func notes(name string, turns []*Turn) string {
	var parts []string
	for i, note := range turns[0].notes {
		parts = append(parts, fmt.Sprintf(note.format, median(turns, func(t *Turn) float64 { return t.notes[i].value })))
	}
	if len(parts) == 0 {
		return ""
	}
	return fmt.Sprintf("- %s: %s\n", name, strings.Join(parts, ", "))
}

func ifKnown(format string, value float64) string {
	if value == 0 || math.IsInf(value, 0) {
		return "–"
	}
	return fmt.Sprintf(format, value)
}

func wall(t *Turn) float64 { return t.usage.Wall.Seconds() }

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
