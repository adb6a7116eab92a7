package rules

import (
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape/scope"
)

// listing is how a step treats what the field for its ids holds already.
type listing uint8

const (
	replacing listing = iota // into names the field
	guarding                 // it is the default, so whatever it holds is the user's
	appending                // it is the default, and has the ids of an earlier step
)

func listingOf(p *config.Pipeline, settings *config.Rules) listing {
	sharesField := func(s config.Step) bool { return s.Rules != nil && s.Rules.Into == settings.Into }
	switch {
	case !config.IntoIsDefault(settings):
		return replacing
	case slices.ContainsFunc(config.StepsBefore(p, settings), sharesField):
		return appending
	}
	return guarding
}

// list gives an event the ids of the rules that fired, a JSON array.
func (r *Rules) list(e *event.Event, ids []byte) error {
	old := e.Get(r.into)
	switch {
	case old == nil, r.listing == replacing, event.IsNull(old), string(old) == "[]":
		return e.Set(r.into, ids)
	case r.listing == guarding, old[0] != '[':
		return scope.Taken(r.into.String())
	case string(ids) == "[]":
		return nil
	}
	both := append(e.Arena().Tail(), old[:len(old)-1]...)
	return e.Set(r.into, e.Arena().Keep(append(event.AppendComma(both), ids[1:]...)))
}
