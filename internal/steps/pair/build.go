package pair

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/process"
	core "example.com/garnish/internal/task/operator"
	"example.com/garnish/step"
)

type builtin struct {
	*process.Step
	settings    *config.Pair
	otherInputs bool
}

// New returns the step whose settings are at path. Its results count as events of
// the left input, so that another pair can take them.
func New(name, path string, settings *config.Pair, env *core.Env) (core.Step, error) {
	p := &pair{Pair: settings, revised: env.AskForRetractions()}
	reach := max(settings.Within, settings.Tumble)
	p.byTTL = settings.TTL > 0 && (reach == 0 || settings.TTL <= reach)
	use := process.Config{Name: name, Path: path + ".pair", Keeping: settings.Keeping, Input: settings.Left.Input, Finite: true, OwnsExpiry: true}
	built, err := process.Build(step.Define("pair", p.setup), use, env)
	if err != nil {
		return nil, err
	}
	p.pairs = built.Counter("pairs")
	p.unmatched = built.Counter("unmatched")
	return builtin{built, settings, len(env.Pipeline.Inputs) > 2}, nil
}

// Reshape implements operator.Step. The shape before it is that of all inputs together.
func (b builtin) Reshape(shapes *scope.Scope) error {
	shapes.ReadOfInput("left.key", b.settings.Left.Input, b.settings.Left.Key)
	shapes.ReadOfInput("right.key", b.settings.Right.Input, b.settings.Right.Key)
	b.ReshapeLate(shapes)
	either := shapes.Events.Clone()
	if shapes.Certain && !b.otherInputs {
		*shapes.Events = shape.Shape{Closed: true}
	}
	shapes.Events.Put(b.settings.Left.Input, either, true)
	shapes.Events.Put(b.settings.Right.Input, either, true)
	if b.Revises() {
		shapes.Events.Put(config.Deleted, shape.Cell(), false)
	}
	return nil
}
