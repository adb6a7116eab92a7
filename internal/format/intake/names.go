package intake

import (
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
)

// condition is an expression that a source's reader evaluates once set has been applied.
type condition struct {
	setting string
	program *expr.Program
	field   string // in place of a program
}

// Expect adds an expression that is evaluated on the events to the names that
// the source is checked for. It must be called before any record is read.
func (in *Intake) Expect(setting string, program *expr.Program) {
	in.conditions = append(in.conditions, condition{setting: setting, program: program})
	in.watchNames()
}

// ExpectField is Expect for a field that a setting names.
func (in *Intake) ExpectField(setting, field string) {
	in.conditions = append(in.conditions, condition{setting: setting, field: field})
	in.watchNames()
}

// watchNames looks out for every name that the settings read of a record, so that
// the Watch's sample has each of them if any record did.
func (in *Intake) watchNames() {
	shapes := &scope.Scope{Events: new(shape.Shape)}
	in.Reshape(shapes)
	for _, lack := range shapes.Lacks {
		if lack.Table == "" && !lack.Inner {
			in.Watch.Add(lack.Wanted())
		}
	}
}

// Reshape does to the shape of the records what Read does to them.
func (in *Intake) Reshape(shapes *scope.Scope) {
	shapes.Certain = true
	shapes.Evaluate("where", in.where)
	in.set.ReshapeAt(shapes, "set.")
	if in.time != nil {
		shapes.Read("time", in.time.String())
	}
	for _, c := range in.conditions {
		if c.program == nil {
			shapes.Read(c.setting, c.field)
		} else {
			shapes.Evaluate(c.setting, c.program)
		}
	}
}

// SeeColumns takes the columns that the source fixes for a chunk's records, which
// may be none, and returns the shape of their events. That is open if there are none.
func (in *Intake) SeeColumns(columns []string) *shape.Shape {
	if columns == nil || in.changes != nil {
		return new(shape.Shape)
	}
	in.Watch.SeeColumns(columns)
	shapes := &scope.Scope{Events: shape.Of(columns)}
	in.Reshape(shapes)
	return shapes.Events
}

func (in *Intake) lackOfTime(e *event.Event) error {
	fields := new(shape.Shape)
	fields.Observe(e.JSON())
	if lack := fields.Lacks(shape.PathOf(in.time.String())); lack != nil {
		return fmt.Errorf("time: %s", lack.In("this record"))
	}
	return fmt.Errorf("time: this record has no %s", in.time)
}
