package shape

import (
	"slices"
	"strings"
	"unicode"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/expr"
)

// near returns the name in s that path is a slip for, or "". The first depth parts
// of path lead to holder. It is far stricter than config.Nearest, since its answer
// refuses a pipeline: refund_amount is no slip for amount, nor line2 for line1.
func (s *Shape) near(path Path, holder *Shape, depth int) string {
	for _, name := range holder.names {
		if isSlip(path[depth], name) {
			return slices.Concat(path[:depth], Path{name}, path[depth+1:]).String()
		}
	}
	typed := path.String()
	all := s.appendPaths(nil, "")
	if at := slices.IndexFunc(all, func(whole string) bool { return strings.HasSuffix(whole, "."+typed) }); at >= 0 {
		return all[at] // the object that holds it was left out
	}
	for _, whole := range all {
		if isSlip(typed, whole) && !strings.HasPrefix(typed, whole+".") {
			return whole
		}
	}
	return ""
}

// Hyphenated returns the path of a name with hyphens, one of whose words is the part
// that s lacks, if accept agrees to it. Otherwise it returns nil.
func (s *Shape) Hyphenated(lack *Lack, accept func(name string) bool) Path {
	holder, _ := s.descend(lack.Path)
	for _, name := range holder.names {
		if slices.Contains(strings.Split(name, "-"), lack.Path[lack.Depth]) && accept(name) {
			return append(slices.Clone(lack.Path[:lack.Depth]), name)
		}
	}
	return nil
}

// appendPaths appends the path of every field, objects included, outside arrays.
func (s *Shape) appendPaths(paths []string, prefix string) []string {
	for _, name := range s.names {
		paths = s.fields[name].appendPaths(append(paths, prefix+name), prefix+name+".")
	}
	return paths
}

// isSlip reports whether two names differ by no more than their case, what parts
// their words, and a slip of the keyboard, or two in a long name.
func isSlip(typed, name string) bool {
	const shortName, longName = 4, 8
	a := letters(typed)
	b := letters(name)
	length := max(len(a), len(b))
	switch {
	case typed == expr.EachElement || length == 0 || length-min(len(a), len(b)) > 2:
		return false
	case slices.Equal(a, b):
		return true
	case slices.Equal(withoutDigits(a), withoutDigits(b)):
		return false
	}
	switch config.EditDistance(a, b) {
	case 1:
		return length >= shortName || length > 2 && sameLetters(a, b)
	case 2:
		return length >= longName && len(a) != len(b) && !extends(a, b)
	}
	return false
}

func letters(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(c rune) bool { return strings.ContainsRune("_-. ", c) })
}

func withoutDigits(name []rune) []rune { return slices.DeleteFunc(slices.Clone(name), unicode.IsDigit) }

func sameLetters(a, b []rune) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// extends reports whether one name is the other with more at an end, as customer_id is customer.
func extends(a, b []rune) bool {
	short := string(a)
	long := string(b)
	if len(a) > len(b) {
		short, long = long, short
	}
	return strings.HasPrefix(long, short) || strings.HasSuffix(long, short)
}
