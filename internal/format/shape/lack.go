package shape

import (
	"fmt"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format"
)

// Path is the parts of a name. A part may be expr.EachElement.
type Path []string

// PathOf returns the path that a setting writes with dots.
func PathOf(text string) Path { return strings.Split(text, ".") }

func (p Path) String() string {
	return strings.ReplaceAll(strings.Join(p, "."), "."+expr.EachElement, expr.EachElement)
}

// marks are the fields that the engine adds to some events and not to others.
var marks = []string{
	"_time", "_miss", "_held", "_rule_errors", config.Incomplete, config.WindowFinal, config.Revision, config.Deleted,
}

// Lack is a name that a shape does not have.
type Lack struct {
	Path Path
	// Depth is how many of the path's parts are there.
	Depth int
	// Fixed says that it can never be there. Otherwise Sampled says that values
	// have been seen where it would be, and none had it.
	Fixed, Sampled bool
	// Near is a name that is there and so like it that it was surely meant, or "".
	Near string
	// Columns are those of the innermost object that is there, as whole paths.
	Columns []string
}

// Lacks returns nil if s has the field at path, or if the engine may supply it.
func (s *Shape) Lacks(path Path) *Lack {
	holder, depth := s.descend(path)
	if depth == len(path) || event.IsHiddenName(path[0]) || slices.Contains(marks, path[depth]) {
		return nil
	}
	prefix := ""
	if depth > 0 {
		prefix = path[:depth].String() + "."
	}
	lack := &Lack{
		Path: path, Depth: depth, Fixed: holder.Closed, Sampled: holder.Sampled && len(holder.names) < maxFields,
		Near: s.near(path, holder, depth), Columns: holder.appendColumns(nil, prefix),
	}
	if len(lack.Columns) == 0 {
		lack.Columns = s.Columns()
	}
	return lack
}

// descend follows a path as far as it leads, as event.Path does.
func (s *Shape) descend(path Path) (holder *Shape, depth int) {
	if len(path) == 0 {
		return s, 0
	}
	if whole := s.fields[strings.Join(path, ".")]; whole != nil {
		return whole, len(path)
	}
	inner := s.fields[path[0]]
	if inner == nil && (path[0] == expr.EachElement || isIndex(path[0])) {
		inner = s.element
	}
	if inner == nil {
		return s, 0
	}
	holder, depth = inner.descend(path[1:])
	return holder, depth + 1
}

func isIndex(part string) bool { return strings.Trim(part, "0123456789") == "" }

// Wrong reports whether the name is a mistake, and not a field that is merely rare.
func (l *Lack) Wrong() bool { return l.Fixed || l.Sampled && l.Near != "" }

// Hint returns the name that was most likely meant, even if that is a guess, or "".
func (l *Lack) Hint() string {
	if l.Near != "" {
		return l.Near
	}
	nearest, _ := config.Nearest(l.Path.String(), l.Columns)
	return nearest
}

// In says that owner has no such column, and which it has.
func (l *Lack) In(owner string) string {
	const maxListed = 60
	columns, hint := l.Columns, ""
	if meant := l.Hint(); meant != "" {
		hint = fmt.Sprintf(" (did you mean %q?)", meant)
	}
	if len(columns) > maxListed {
		columns = append(columns[:maxListed:maxListed], fmt.Sprintf("and %d more", len(columns)-maxListed))
	}
	return fmt.Sprintf("no column %q in %s%s; the columns are: %s", l.Path, owner, hint, strings.Join(columns, ", "))
}

// FormatAdvice ends a message about the records of src, if they are lines of text
// for no better reason than the name of their file. Otherwise it is "".
func (l *Lack) FormatAdvice(src *config.Source) string {
	if src.Format != "" || format.OfName(src.File) != format.Text || !slices.Equal(l.Columns, []string{"line"}) {
		return ""
	}
	return fmt.Sprintf("; %s is read as lines of text because of its name, so if it has columns, set format: csv or rename it to end in .csv", src.File)
}
