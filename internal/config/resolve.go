package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Resolve is that of the zero Loader.
func Resolve(p Pipeline) (*Pipeline, error) { return Loader{}.Resolve(p) }

// Resolve returns a deep copy of p with its defaults filled in, or Problems.
// It leaves paths and ${...} as they are, and resolving twice changes nothing.
func (l Loader) Resolve(p Pipeline) (*Pipeline, error) {
	detach(reflect.ValueOf(&p).Elem())
	return l.resolve(&p, newFindings())
}

func (l Loader) resolve(p *Pipeline, found *findings) (*Pipeline, error) {
	c := &checker{findings: found, p: p, loader: l, usedOutputs: map[string]bool{}}
	c.forgetLayout()
	c.functions()
	c.defaultMatches()
	c.noteDefaultIntos()
	c.noteDefaultCommitInterval()
	c.tidyKafka()
	c.object("", reflect.ValueOf(p).Elem())
	c.layOutBranches()
	c.pipeline()
	if err := c.err(p); err != nil {
		return nil, err
	}
	return p, nil
}

// detach replaces all that v's exported fields point to by copies.
func detach(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			detach(field)
		}
	case reflect.Pointer:
		clone := reflect.New(v.Type().Elem())
		clone.Elem().Set(v.Elem())
		detach(clone.Elem())
		v.Set(clone)
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			detach(v.Index(i))
		}
	case reflect.Map:
		clone := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			clone.SetMapIndex(key, value)
		}
		v.Set(clone)
	}
}

// A checker fills in a pipeline's defaults and finds its problems: first each
// setting alone, from its tags, and then settings against each other.
type checker struct {
	*findings
	p      *Pipeline
	loader Loader

	stdinReader       string // the path of the source that reads standard input
	usedOutputs       map[string]bool
	usesUnknownOutput bool
	retimed           bool // an earlier step sets _time
	narrowed          bool // an earlier step takes some events out of the chain
}

// reportf reports the setting at path, unless it has a problem already.
func (c *checker) reportf(path, format string, args ...any) {
	if !c.isFaulty(path) {
		c.add(Locate(c.p, path), format, args...)
		c.faulty[path] = true
	}
}

// refuse reports each of the named settings that has a value in owner, a
// pointer to the struct at path.
func (c *checker) refuse(path string, owner any, why string, names ...string) {
	v := reflect.ValueOf(owner).Elem()
	for _, s := range settingsOf(v.Type()) {
		if slices.Contains(names, s.name) && !isEmpty(s.in(v)) {
			c.reportf(child(path, s.name), "%s %s", s.name, why)
		}
	}
}

func (c *checker) object(path string, v reflect.Value) {
	for _, s := range settingsOf(v.Type()) {
		at := child(path, s.name)
		field := s.in(v)
		switch {
		case !isEmpty(field):
			c.value(at, s, field)
		case s.is("required"):
			c.reportf(at, "%s needs %s", describe(path), s.name)
		case s.fallback != "":
			if err := formOf(s).parse(s.fallback, field); err != nil {
				c.reportf(at, "the default of %s: %v", s.name, err)
			}
		}
	}
}

func (c *checker) value(path string, s setting, field reflect.Value) {
	switch v := field.Interface().(type) {
	case string:
		c.choice(path, s, v)
		if s.is("expression") {
			c.expression(path, v)
		}
		c.keyField(path, s, v)
	case []string:
		c.names(path, s, v)
	case []Assignment:
		c.assignments(path, v)
	case []Field: // The join checks them, as it fills in their defaults.
	case Types:
		if v.All != "" {
			c.choice(path, s, v.All)
		}
		for _, column := range slices.Sorted(maps.Keys(v.Columns)) {
			c.choice(child(path, column), s, v.Columns[column])
		}
	case *float64:
		if inRange := *v >= 0 && *v <= 1; !inRange {
			c.reportf(path, "%s must be from 0%% to 100%%", s.name)
		}
	case *int:
		if v != nil && *v < 0 {
			c.reportf(path, "%s cannot be negative", s.name)
		}
	case AsOf:
		if v > Before {
			c.reportf(path, "as_of must be Latest, AtOrBefore or Before")
		}
	default:
		switch {
		case field.CanInt() && field.Int() < 0 && !s.is("signed"):
			c.reportf(path, "%s cannot be negative", s.name)
		case field.Kind() == reflect.Pointer:
			c.object(path, field.Elem())
		case field.Kind() == reflect.Slice:
			c.objects(path, field)
		}
	}
}

func (c *checker) objects(path string, slice reflect.Value) {
	seen := map[string]bool{}
	for i := range slice.Len() {
		v := slice.Index(i)
		at := item(path, i)
		if isNamed(v.Type()) {
			name := v.FieldByName("Name").String()
			if name == "" {
				c.reportf(at, "each of the %s needs a name", path)
			} else if seen[name] {
				c.reportf(at, "two %s are named %q", path, name)
			}
			seen[name], at = true, child(path, name)
		}
		c.object(at, v)
	}
}

func (c *checker) choice(path string, s setting, value string) {
	if len(s.enum) > 0 && !slices.Contains(s.enum, value) {
		c.reportf(path, "%s cannot be %q%s", s.name, value, Suggest(value, s.enum))
	}
}

func (c *checker) names(path string, s setting, names []string) {
	seen := map[string]bool{}
	for i, name := range names {
		at := item(path, i)
		c.choice(at, s, name)
		c.keyField(at, s, name)
		if name == "" && !s.is("zeroable") {
			c.reportf(at, "%s has an empty name", s.name)
		} else if seen[name] && s.name != "key" { // One field may match two columns.
			c.reportf(at, "%s has %q twice", s.name, name)
		}
		seen[name] = true
	}
}

// keyField refuses the names that only expressions know, with which no event would
// have a key. An input may have a field called _time all the same.
func (c *checker) keyField(path string, s setting, name string) {
	mayHaveTimeField := func(in Input) bool { return in.Time == "_time" || !Timed(c.p, &in) }
	if s.is("key") && (name == "_input" || name == "_time" && !slices.ContainsFunc(c.p.Inputs, mayHaveTimeField)) {
		c.reportf(path, "%s is known only to expressions; copy it to a field first, as in set: {%s: %[1]s}, and use that", name, name[1:])
	}
}

func (c *checker) assignments(path string, set []Assignment) {
	for _, a := range set {
		switch at := child(path, a.Field); {
		case a.Field == "":
			c.reportf(at, "set has an empty field name")
		case strings.TrimSpace(a.Expression) == "":
			c.reportf(at, `%s needs an expression; for empty text write "''"`, a.Field)
		default:
			c.expression(at, a.Expression)
		}
	}
}
