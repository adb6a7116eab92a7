package features

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
)

// This file puts features into events. They join what their field holds already,
// unless into names that field and no earlier step put features there.

// earlierNames returns the features that earlier steps put where these go.
func earlierNames(p *config.Pipeline, settings *config.Features) (names []string) {
	for _, s := range config.StepsBefore(p, settings) {
		if s.Features != nil && s.Features.Into == settings.Into {
			for _, compute := range s.Features.Compute {
				names = append(names, compute.Name)
			}
		}
	}
	return names
}

// put gives an event its features, a JSON object with the mark last.
func (s *Step) put(e *event.Event, features []byte) error {
	if s.into == nil {
		return s.putEach(e, features)
	}
	if old := e.Get(s.into); s.merges && !event.IsNull(old) {
		return s.merge(e, old, features)
	}
	return e.Set(s.into, features)
}

func (s *Step) putEach(e *event.Event, features []byte) error {
	fields := s.fields
	for _, value := range event.Members(features) {
		if err := e.Set(fields[0], value); err != nil {
			return err
		}
		fields = fields[1:]
	}
	return nil
}

// merge leaves the mark last, if either object has it.
func (s *Step) merge(e *event.Event, old, features []byte) error {
	guarded := config.IntoIsDefault(s.settings)
	if old[0] != '{' && guarded {
		return scope.Taken(s.settings.Into)
	}
	merged := append(e.Arena().Tail(), '{')
	marked := false
	for quoted, value := range event.Members(old) {
		switch name := event.Text(quoted); {
		case string(name) == config.Incomplete:
			marked = true
		case !slices.ContainsFunc(s.settings.Compute, func(c config.Compute) bool { return c.Name == string(name) }):
			merged = event.AppendMember(merged, quoted, value)
		case guarded && !event.IsNull(value):
			return s.clash(string(name))
		}
	}
	merged = append(event.AppendComma(merged), features[1:len(features)-1]...)
	if marked && event.Member(features, config.Incomplete) == nil {
		merged = append(merged, `,"`+config.Incomplete+`":true`...)
	}
	return e.Set(s.into, e.Arena().Keep(append(merged, '}')))
}

func (s *Step) clash(name string) error {
	return fmt.Errorf("the event has %s already, which this step would overwrite; give the feature another name, or set into to another field", s.prefix()+name)
}

func (s *Step) prefix() string {
	if s.into == nil {
		return ""
	}
	return s.settings.Into + "."
}

// Reshape implements operator.Step.
func (s *Step) Reshape(shapes *scope.Scope) error {
	shapes.Evaluate("reset_when", s.reset)
	s.set.ReadNames(shapes)
	shapes.Read("key", s.settings.Key...)
	shapes.Read("id", s.settings.ID...)
	if err := s.checkInto(shapes); err != nil {
		return err
	}
	before := shapes.Events.Clone()
	if s.into != nil && (!s.merges || before.Find(s.settings.Into) == nil) {
		shapes.Events.Put(s.settings.Into, shape.Of(nil), shapes.Certain)
	}
	for i := range s.set {
		shapes.Events.Put(s.prefix()+s.set[i].Name, s.set[i].Shape(before), shapes.Certain)
	}
	if s.mayBeLate || s.env.MaxLateLimit() != config.NeverLate || s.settings.MaxGap > 0 {
		shapes.Events.Put(s.prefix()+config.Incomplete, shape.Cell(), shapes.Certain)
	}
	return nil
}

// checkInto leaves a step with a condition to find its clashes event by event.
func (s *Step) checkInto(shapes *scope.Scope) error {
	if !shapes.Certain {
		return nil
	}
	guarded := config.IntoIsDefault(s.settings)
	if old := shapes.Events.Find(s.settings.Into); guarded && old != nil && old.HasCells() {
		return &config.SettingError{Setting: "into", Err: scope.Taken(s.settings.Into)}
	}
	for _, compute := range s.settings.Compute {
		if shapes.Events.Find(s.prefix()+compute.Name) != nil && (guarded || slices.Contains(s.earlier, compute.Name)) {
			return &config.SettingError{Setting: "compute." + compute.Name, Err: s.clash(compute.Name)}
		}
	}
	return nil
}
