// Package scope follows which names exist from one step to the next, and gathers
// those that a pipeline reads although they do not.
package scope

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape"
)

// Scope knows which names exist at one point of the chain. Each step tells it
// of every name that the step reads, and then changes it as the step changes events.
type Scope struct {
	Events *shape.Shape
	// Inputs has the shape of each input's events before the first step.
	Inputs  map[string]*shape.Shape
	Tables  map[string]*shape.Shape
	Outputs []*shape.Shape // a step merges in what it sends to each
	// Certain says that the step applies to every event: it has no when.
	Certain bool
	// Watch sees the events that reach this point while the pipeline runs.
	Watch *shape.Watch
	// Lacks are the names that have been read and are not there.
	Lacks []Lack

	optional map[optionalName]bool // those whose absence the pipeline has provided for so far
	outer    *Scope                // what this is a fork of, or nil
}

type optionalName struct{ table, path string }

// Lack is a name that a setting reads, and that the events or a table lack.
type Lack struct {
	*shape.Lack
	// Setting is a path within the step's own settings, or "" for them all. Within
	// names the part of it that reads the name, such as a rule.
	Setting, Within string
	// Table is "" for the events. Input, unless it is "", is the one whose events these are.
	Table, Input string
	// Required says that a table's column is of no use unless some row has it.
	Required bool
	// Skippable says that the name is in a record of a log, which a restart must not fail on.
	Skippable bool
	// Inner says that the step itself makes the field that the name is within, so
	// a Watch before the step cannot see it.
	Inner bool
	// Advice says how to write what may have been meant.
	Advice string
}

// Wanted returns the name as a Watch takes it.
func (l *Lack) Wanted() shape.Wanted {
	return shape.Wanted{Path: l.Path, Setting: l.Setting, Within: l.Within, Input: l.Input}
}

// Explain says what is wrong. owner is what the events are called.
func (l *Lack) Explain(owner string) string {
	if l.Table != "" {
		owner = "table " + l.Table
	} else if l.Input != "" {
		owner += " of input " + l.Input
	}
	message := l.In(owner)
	if l.Within != "" {
		message = l.Within + ": " + message
	}
	if l.Advice != "" {
		message += "; " + l.Advice
	}
	return message
}

// Fork returns the same point of the chain with no lacks, and with events of
// another shape. What it takes for optional does not become so in s.
func (s *Scope) Fork(events *shape.Shape) *Scope {
	return &Scope{Events: events, Tables: s.Tables, Watch: s.Watch, outer: &Scope{optional: maps.Clone(s.optional), outer: s.outer}}
}

// Inherit takes for optional what a fork has come to take so.
func (s *Scope) Inherit(fork *Scope) {
	for name := range fork.optional {
		s.allow(name)
	}
}

// Read notes that a setting names fields of the events.
func (s *Scope) Read(setting string, fields ...string) {
	for _, field := range fields {
		s.ReadPath(setting, shape.PathOf(field))
	}
}

// ReadOfInput is Read for the events of one input, or of all if that is "".
func (s *Scope) ReadOfInput(setting, input string, fields []string) {
	for _, field := range fields {
		events := s.Events
		if own := s.Inputs[input]; own != nil && events.IsOriginal(field) {
			events = own // only other inputs may have the field
		}
		side := s.Fork(events)
		side.Read(setting, field)
		for _, lack := range side.Lacks {
			lack.Input = input
			s.Lacks = append(s.Lacks, lack)
		}
	}
}

// ReadPath is Read for one field, given by its parts.
func (s *Scope) ReadPath(setting string, path shape.Path) {
	lack := s.lacks("", path)
	if lack == nil {
		return
	}
	advice := ""
	if !lack.Fixed {
		advice = fmt.Sprintf("if only some events have it, say so earlier with set: {%s: %[1]s ?? null}", path)
	}
	s.Lacks = append(s.Lacks, Lack{Lack: lack, Setting: setting, Advice: advice})
}

// ReadColumns notes that a setting names columns that a table must have.
func (s *Scope) ReadColumns(setting, table string, columns ...string) {
	for _, column := range columns {
		if lack := s.Tables[table].Lacks(shape.PathOf(column)); lack != nil {
			s.Lacks = append(s.Lacks, Lack{Lack: lack, Setting: setting, Table: table, Required: true})
		}
	}
}

// Evaluate notes the names in a setting's expression, which may be nil. One that
// it takes for optional is so from here on.
func (s *Scope) Evaluate(setting string, program *expr.Program) {
	if program == nil {
		return
	}
	references := program.References()
	for _, r := range references {
		if r.Optional {
			s.allow(optionalName{r.Table, shape.Path(r.Path).String()})
		}
	}
	first := len(s.Lacks)
	for _, r := range references {
		lack := s.lacks(r.Table, r.Path)
		if lack == nil || slices.ContainsFunc(s.Lacks[first:], func(l Lack) bool { return l.Table == r.Table && slices.Equal(l.Path, lack.Path) }) {
			continue
		}
		found := Lack{Lack: lack, Setting: setting, Table: r.Table, Advice: expressionAdvice(program, lack)}
		if whole := s.shapeOf(r.Table).Hyphenated(lack, program.Subtracts); whole != nil {
			found.Near = whole.String()
			found.Advice = "a hyphen subtracts, so write " + bracketed(whole)
			s.Lacks = append(s.Lacks[:first], found) // its other words are no news
			return
		}
		s.Lacks = append(s.Lacks, found)
	}
}

func expressionAdvice(program *expr.Program, lack *shape.Lack) string {
	if _, bare := program.Path(); bare && lack.Near == "" && len(lack.Path) == 1 {
		return fmt.Sprintf(`for text write '%s' (in YAML, "'%[1]s'")`, lack.Path)
	}
	if lack.Fixed {
		return ""
	}
	return "if it is only sometimes there, write ?? null after it"
}

// bracketed spells a path whose last part is no identifier.
func bracketed(path shape.Path) string {
	outer := "$env"
	last := len(path) - 1
	if last > 0 {
		outer = path[:last].String()
	}
	return fmt.Sprintf("%s[%q]", outer, path[last])
}

func (s *Scope) allow(name optionalName) {
	if s.optional == nil {
		s.optional = map[optionalName]bool{}
	}
	s.optional[name] = true
}

func (s *Scope) isOptional(name optionalName) bool {
	return s != nil && (s.optional[name] || s.outer.isOptional(name))
}

func (s *Scope) shapeOf(table string) *shape.Shape {
	if table == "" {
		return s.Events
	}
	if rows := s.Tables[table]; rows != nil {
		return rows
	}
	return new(shape.Shape)
}

// lacks passes over a name that is optional, or is within an absent field that is.
func (s *Scope) lacks(table string, path shape.Path) *shape.Lack {
	lack := s.shapeOf(table).Lacks(path)
	if lack == nil {
		return nil
	}
	for end := lack.Depth + 1; end <= len(path); end++ {
		if s.isOptional(optionalName{table, path[:end].String()}) {
			return nil
		}
	}
	return lack
}

// Assign does what setting a field to an expression does. earlier are the fields
// that the same step has set before it.
func (s *Scope) Assign(setting, field string, value *expr.Program, earlier []string) {
	s.evaluateAfter(setting, value, earlier)
	if field == "_time" {
		return // it is not a field
	}
	to := shape.Cell()
	if path, ok := value.Path(); ok && s.Events.Find(path) != nil {
		to = s.Events.Find(path)
	}
	s.Events.Put(field, to, s.Certain)
}

// Merge is Assign for an expression whose members become fields.
func (s *Scope) Merge(setting string, value *expr.Program, earlier []string) {
	s.evaluateAfter(setting, value, earlier)
	if names, ok := value.Members(); ok {
		for _, name := range names {
			s.Events.Put(name, shape.Cell(), s.Certain)
		}
		return
	}
	path, ok := value.Path()
	if object := s.Events.Find(path); ok && object != nil && object.HasValues() && !object.HasCells() {
		s.Events.Absorb(object.Clone())
	} else {
		s.Events.Blur()
	}
}

func (s *Scope) evaluateAfter(setting string, value *expr.Program, earlier []string) {
	first := len(s.Lacks)
	s.Evaluate(setting, value)
	for i := first; i < len(s.Lacks); i++ {
		path := s.Lacks[i].Path.String()
		s.Lacks[i].Inner = slices.ContainsFunc(earlier, func(set string) bool {
			return set == config.WholeEvent || strings.HasPrefix(path, set+".") || strings.HasPrefix(path, set+expr.EachElement)
		})
	}
}

// Claim returns an error if a step would overwrite a field of every event that has
// it, though only the default of its into names that field. Null is no loss.
func (s *Scope) Claim(events *shape.Shape, field string) error {
	if old := events.Find(field); s.Certain && old != nil && old.HasValues() {
		return &config.SettingError{Setting: "into", Err: Taken(field)}
	}
	return nil
}

// Taken is the error of a step whose default into is a field that events have.
func Taken(field string) error {
	return fmt.Errorf("the event has a field %q already, which this step would overwrite; set into to another name, or to %[1]s to replace it", field)
}
