package operator

import (
	"slices"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/table"
)

// Env is what steps are built with. Tables and outputs are numbered as the
// pipeline lists them.
type Env struct {
	Pipeline *config.Pipeline // resolved, so every name in it is known
	Layout   *event.Layout
	Tables   []*TableUse
	Warner   *report.Warner
	// NamedOutputs gathers the outputs that Go steps send events to.
	NamedOutputs []string
}

// TableUse gathers what the steps need of one table, before it is loaded.
type TableUse struct {
	Number     int
	Spec       *config.Table
	Normalize  event.Normalize
	Indexes    []table.Index
	Compilers  []table.Compiler
	HoldsRules bool // or patterns, so no row of a snapshot may replace another
	AsOf       bool // some step reads it by event time
	ByField    bool // some step seeks its rows by a value, which no undecoded binary key equals
}

// NewEnv returns the environment of a resolved pipeline.
func NewEnv(p *config.Pipeline, warner *report.Warner) *Env {
	env := &Env{Pipeline: p, Layout: &event.Layout{Zones: config.StepZones(p), Records: config.HasRecords(p)}, Warner: warner}
	byName := map[string]event.Normalize{"trim": event.Trim, "lower": event.Lower, "nfc": event.NFC}
	for i := range p.Tables {
		use := &TableUse{Number: i, Spec: &p.Tables[i], Indexes: []table.Index{KeyIndex: {}}}
		use.ByField = use.GoesByMessages() && config.IsLookedUpByField(use.Spec)
		for _, name := range use.Spec.Normalize {
			use.Normalize |= byName[name]
		}
		env.Tables = append(env.Tables, use)
	}
	return env
}

// KeyIndex is the number of every table's exact index on its key.
const KeyIndex = 0

// Table returns the named table.
func (env *Env) Table(name string) *TableUse {
	return env.Tables[slices.IndexFunc(env.Tables, func(t *TableUse) bool { return t.Spec.Name == name })]
}

// Output returns the number of the named output, or -1.
func (env *Env) Output(name string) int {
	return slices.IndexFunc(env.Pipeline.Outputs, func(o config.Output) bool { return o.Name == name })
}

// Compile compiles an expression over the events.
func (env *Env) Compile(text string) (*expr.Program, error) { return expr.Compile(text, env.Layout) }

// Paths returns the paths of these fields of the events.
func (env *Env) Paths(fields []string) []*event.Path {
	paths := make([]*event.Path, len(fields))
	for i, field := range fields {
		paths[i] = env.Layout.Path(field)
	}
	return paths
}

// Index has the table build an index, and returns its number.
func (t *TableUse) Index(index table.Index) int {
	if slices.Equal(index.Columns, t.Spec.Key) {
		index.Columns = nil
	}
	number := slices.IndexFunc(t.Indexes, func(have table.Index) bool {
		return have.Match == index.Match && slices.Equal(have.Columns, index.Columns)
	})
	if number < 0 {
		number = len(t.Indexes)
		t.Indexes = append(t.Indexes, index)
	}
	return number
}

// SettingError is an error in one setting of a step, such as "key".
type SettingError struct {
	Setting string
	Err     error
}

func (e *SettingError) Error() string { return e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }
