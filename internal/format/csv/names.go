package csv

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/garnish/internal/config"
)

// folded is a name without its case and what parts its words.
func folded(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || c == '_' || c == '-' {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// usedNames returns, in order, the columns that the pipeline names.
func usedNames(settings config.Source) []string {
	used := slices.Concat(config.NamedColumns(&settings), slices.Collect(maps.Keys(settings.Types.Columns)), []string{settings.Time})
	slices.Sort(used)
	return slices.Compact(used)
}

// SharesName reports whether two headers have a name in common, however it is spelt.
func (h *Header) SharesName(other *Header) bool {
	names := make(map[string]bool, len(h.Names))
	for _, name := range h.Names {
		names[folded(name)] = true
	}
	return slices.ContainsFunc(other.Names, func(name string) bool { return names[folded(name)] })
}

// isRepeatedIn reports whether a row is the header again, as where files have been joined
// together. It is asked of every row, so it looks at the first letters first.
func (h *Header) isRepeatedIn(cells []cell) bool {
	if h.MinCells < 2 || len(cells) < h.MinCells {
		return false
	}
	named := h.Names[:h.MinCells]
	for i := 1; i < len(named); i++ {
		if len(cells[i].text) == 0 || cells[i].text[0]|0x20 != named[i][0]|0x20 {
			return false
		}
	}
	return slices.EqualFunc(cells[:len(named)], named, func(c cell, name string) bool {
		return folded(strings.Trim(c.String(), "\uFEFF\"")) == folded(name)
	})
}

// respell gives a column the pipeline's spelling of its name, where no column
// has that spelling and the pipeline does not use the column's own. It describes
// the changes.
func (h *Header) respell(settings config.Source) (changes []string, err error) {
	if h.Given {
		return nil, nil
	}
	used := usedNames(settings)
	alike := map[string][]int{}
	for i, name := range h.Names {
		if _, named := slices.BinarySearch(used, name); !named {
			alike[folded(name)] = append(alike[folded(name)], i)
		}
	}
	for _, name := range used {
		key := folded(name)
		columns := alike[key]
		switch {
		case key == "" || len(columns) == 0 || slices.Contains(h.Names, name):
		case len(columns) > 1:
			return nil, fmt.Errorf("%q could be the column %q or %q; spell it in the pipeline as the header does", name, h.Names[columns[0]], h.Names[columns[1]])
		default:
			changes = append(changes, fmt.Sprintf("%q as %q", h.Names[columns[0]], name))
			h.Names[columns[0]] = name
			delete(alike, key)
		}
	}
	return changes, nil
}

// conform gives a column the spelling that it has in the source's other files,
// whose names are known. A name that the pipeline uses stays, and so does one
// that is alike to several on either side. It describes the changes.
func (h *Header) conform(known iter.Seq[string], settings config.Source) (changes []string) {
	used := usedNames(settings)
	ours := soleSpellings(slices.Values(h.Names))
	theirs := soleSpellings(known)
	for i, name := range h.Names {
		key := folded(name)
		_, named := slices.BinarySearch(used, name)
		if other := theirs[key]; key != "" && ours[key] != "" && other != "" && other != name && !named {
			changes = append(changes, fmt.Sprintf("%q as %q", name, other))
			h.Names[i] = other
		}
	}
	return changes
}

// soleSpellings leads from a folded name to its spelling, or to "" if it has several.
func soleSpellings(names iter.Seq[string]) map[string]string {
	spellings := map[string]string{}
	for name := range names {
		key := folded(name)
		if earlier, seen := spellings[key]; seen && earlier != name {
			name = ""
		}
		spellings[key] = name
	}
	return spellings
}

// setNames gives every column a name of its own, and returns those given to repeats.
func (h *Header) setNames(cells []cell) (renamed []string) {
	first := make(map[string]int, len(cells))
	h.Names = make([]string, len(cells))
	for i, c := range slices.Backward(cells) {
		h.Names[i] = strings.TrimSpace(c.String())
		first[h.Names[i]] = i
	}
	suffixes := map[string]int{}
	for i, name := range h.Names {
		if name != "" && first[name] == i {
			continue
		}
		base := cmp.Or(name, "column_"+strconv.Itoa(i+1))
		unique := base
		for _, taken := first[unique]; taken; _, taken = first[unique] {
			suffixes[base]++
			unique = base + "_" + strconv.Itoa(suffixes[base]+1)
		}
		h.Names[i], first[unique] = unique, i
		if name == "" {
			h.Unnamed = append(h.Unnamed, i)
		} else {
			renamed = append(renamed, unique)
		}
	}
	return renamed
}
