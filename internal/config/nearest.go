package config

import (
	"fmt"
	"strings"
)

// Nearest returns the candidate that name was most likely meant to be, if one
// is close: a few slips of the keyboard away, or a longer or shorter form.
// Case, hyphens and underscores do not count. The first of equals wins.
func Nearest(name string, candidates []string) (string, bool) {
	const minStem = 3
	typed := fold(name)
	best, bestCost := "", -1
	for _, candidate := range candidates {
		short := typed
		long := fold(candidate)
		if len(short) > len(long) {
			short, long = long, short
		}
		allowed := max(1, len(long)/3)
		cost := allowed + 1
		if len(long)-len(short) <= allowed {
			cost = EditDistance(short, long)
		}
		if cost > allowed || cost > 0 && cost == len(long) {
			stem := string(short)
			whole := string(long)
			if len(short) < minStem || !strings.HasPrefix(whole, stem) && !strings.HasSuffix(whole, stem) {
				continue
			}
			cost = len(long) - len(short)
		}
		if bestCost < 0 || cost < bestCost {
			best, bestCost = candidate, cost
		}
	}
	return best, bestCost >= 0
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) []rune { return []rune(separators.Replace(strings.ToLower(name))) }

// EditDistance counts insertions, deletions, changes and swaps of neighbours.
func EditDistance(a, b []rune) int {
	older := make([]int, len(b)+1)
	last := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			change := last[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}

// Suggest ends a message about a wrong name with the nearest right one, or
// with all of them.
func Suggest(name string, candidates []string) string {
	if nearest, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(candidates) == 0 {
		return "; none is defined"
	}
	return "; use " + list(candidates, "or")
}

// list joins names as in "a, b or c".
func list(names []string, conjunction string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}
