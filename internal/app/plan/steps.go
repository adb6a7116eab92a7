package plan

import (
	"slices"
	"strings"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/steps/call"
	"example.com/garnish/internal/steps/correct"
	"example.com/garnish/internal/steps/dedupe"
	"example.com/garnish/internal/steps/edit"
	"example.com/garnish/internal/steps/features"
	"example.com/garnish/internal/steps/hold"
	"example.com/garnish/internal/steps/join"
	"example.com/garnish/internal/steps/pair"
	"example.com/garnish/internal/steps/parse"
	"example.com/garnish/internal/steps/process"
	"example.com/garnish/internal/steps/rules"
	"example.com/garnish/internal/steps/sequence"
	"example.com/garnish/internal/steps/window"
	"example.com/garnish/internal/task/operator"
	"example.com/garnish/step"
)

// stepKind is what a plan knows of one kind of step. Only build is required: the
// other fields let a plan be sharper, and each has a default that is always safe.
type stepKind struct {
	build func(site) (operator.Step, error)
	// reads notes the fields that the step reads and writes. By default it may write any.
	reads func(*reads, *config.Step)
	// keeps reports that the step is certain to leave a field as it is. By default it is not.
	keeps func(s *config.Step, field string) bool
	// keys returns the fields that the step tells events apart by, or looks up exactly.
	keys func(*config.Step) []string
	// diverts reports that the step may drop or route an event, and not its revision, or the reverse.
	diverts func(*config.Step) bool
	// table returns the name of the table that the step is about.
	table func(*config.Step) string
	// columns are those that the step expects of that table, whose rows then go by id.
	columns []string
}

// site is a step's settings, and its place in a pipeline.
type site struct {
	*config.Step
	name, path string
	env        *operator.Env
	goSteps    []step.Definition
}

// stepKinds has every kind of step, by the setting that chooses it.
var stepKinds = map[string]stepKind{
	config.KeeperKind: {
		build: func(s site) (operator.Step, error) { return correct.New(s.name, s.env), nil },
		reads: readsNothing,
	},
	"set": {
		build: func(s site) (operator.Step, error) { return edit.NewSet(s.Set, s.env.Layout, s.env.Layout.Zones) },
		reads: func(r *reads, s *config.Step) { r.assign(s.Set) },
		keeps: setKeeps,
	},
	"remove": {
		build: func(s site) (operator.Step, error) { return edit.Remove{Fields: s.env.Paths(s.Remove)}, nil },
		reads: func(r *reads, s *config.Step) { r.read(s.Remove...) },
		keeps: func(s *config.Step, field string) bool { return !overlaps(field, s.Remove...) },
	},
	"filter": {
		build:   buildFilter,
		diverts: always,
		reads:   func(r *reads, s *config.Step) { r.evaluate(s.Filter) },
		keeps:   keepsAll,
	},
	"explode": {
		build: func(s site) (operator.Step, error) { return edit.NewExplode(s.name, s.env.Layout.Path(s.Explode)), nil },
		reads: readsNothing,
		keeps: func(s *config.Step, field string) bool { return !overlaps(field, s.Explode) },
	},
	"route": {
		build:   func(s site) (operator.Step, error) { return edit.Route{Output: s.env.Output(s.Route)}, nil },
		diverts: isConditional,
		reads:   readsNothing,
		keeps:   keepsAll,
	},
	"copy": {
		build:   func(s site) (operator.Step, error) { return edit.Route{Output: s.env.Output(s.Copy), Copy: true}, nil },
		diverts: isConditional,
		reads:   readsNothing,
		keeps:   keepsAll,
	},
	"join": {
		build:   func(s site) (operator.Step, error) { return join.New(s.name, s.Join, s.env), nil },
		reads:   func(r *reads, s *config.Step) { r.join(s.Join) },
		keeps:   joinKeeps,
		diverts: func(s *config.Step) bool { return s.Join.OnMiss != "keep" },
		keys:    joinKeys,
		table:   func(s *config.Step) string { return s.Join.Table },
	},
	"features": {
		build: func(s site) (operator.Step, error) { return features.New(s.name, s.Features, s.env) },
		reads: func(r *reads, s *config.Step) { r.features(s.Features) },
		keeps: featuresKeep,
		keys:  featuresKeys,
	},
	"window": {
		build: func(s site) (operator.Step, error) { return window.New(s.name, s.Window, s.env) },
		reads: func(r *reads, s *config.Step) { r.window(s.Window) },
		keeps: func(s *config.Step, field string) bool { return slices.Contains(s.Window.Key, field) },
		keys:  func(s *config.Step) []string { return slices.Concat(s.Window.Key, distinctFields(s.Window.Compute)) },
	},
	"dedupe": {
		build: func(s site) (operator.Step, error) { return dedupe.New(s.name, s.Dedupe, s.env), nil },
		reads: func(r *reads, s *config.Step) { r.read(s.Dedupe.Key...) },
		keys:  func(s *config.Step) []string { return s.Dedupe.Key },
	},
	"pair": {
		build: func(s site) (operator.Step, error) { return pair.New(s.name, s.path, s.Pair, s.env) },
		keys:  func(s *config.Step) []string { return slices.Concat(s.Pair.Left.Key, s.Pair.Right.Key) },
	},
	"sequence": {
		build:   func(s site) (operator.Step, error) { return sequence.New(s.name, s.Sequence, s.env) },
		reads:   func(r *reads, s *config.Step) { r.sequence(s.Sequence) },
		keys:    func(s *config.Step) []string { return s.Sequence.Key },
		table:   func(s *config.Step) string { return s.Sequence.Table },
		columns: []string{"id", "within", "match", "enabled"},
	},
	"process": {
		build: func(s site) (operator.Step, error) { return process.New(s.name, s.path, s.Step, s.env, s.goSteps) },
		keys:  func(s *config.Step) []string { return s.Process.Key },
	},
	"rules": {
		build:   func(s site) (operator.Step, error) { return rules.New(s.name, s.Rules, s.env) },
		diverts: always,
		keys:    func(s *config.Step) []string { return s.Rules.Key },
		table:   func(s *config.Step) string { return s.Rules.Table },
		columns: []string{"id", "key", "compute", "when", "set", "route", "drop", "priority", "enabled", "valid_from", "valid_until"},
	},
	"parse": {
		build:   func(s site) (operator.Step, error) { return parse.New(s.name, s.Parse, s.env) },
		reads:   func(r *reads, s *config.Step) { r.parse(s.Parse) },
		table:   func(s *config.Step) string { return s.Parse.Table },
		columns: []string{"id", "pattern", "priority"},
	},
	"call": {
		build:   buildCall,
		diverts: func(s *config.Step) bool { return s.Call.OnFail != "retry" && s.Call.OnFail != "keep" },
		reads:   func(r *reads, s *config.Step) { r.call(s.Call) },
		keeps:   func(s *config.Step, field string) bool { return !overlaps(field, "_miss", s.Call.Into) },
	},
	"hold": {
		build: func(s site) (operator.Step, error) { return hold.New(s.name, s.Hold, s.env) },
		reads: func(r *reads, s *config.Step) { r.read(s.Hold.Key...) },
		keys:  func(s *config.Step) []string { return s.Hold.Key },
		table: func(s *config.Step) string { return s.Hold.Table },
	},
}

// kindOf returns the kind of a step, with its defaults filled in.
func kindOf(s *config.Step) stepKind {
	kind := stepKinds[config.Kind(*s)]
	if kind.keys == nil {
		kind.keys = func(*config.Step) []string { return nil }
	}
	if kind.reads == nil {
		kind.reads = func(r *reads, s *config.Step) {
			r.read(kind.keys(s)...)
			r.blind = true
		}
	}
	if kind.keeps == nil {
		kind.keeps = func(*config.Step, string) bool { return false }
	}
	if kind.table == nil {
		kind.table = func(*config.Step) string { return "" }
	}
	return kind
}

func buildFilter(s site) (operator.Step, error) {
	keep, err := s.env.Compile(s.Filter)
	return edit.Filter{Keep: keep}, err
}

func buildCall(s site) (operator.Step, error) {
	service, err := connectors.ServiceOf(s.Call)
	if err != nil {
		return nil, err
	}
	return call.New(s.name, s.Call, service, s.env)
}

// choosesByRevision reports that the user has said what is to become of revisions or deletions.
func choosesByRevision(s *config.Step) bool {
	conditions := s.When + " " + s.Filter
	return strings.Contains(conditions, config.Revision) || strings.Contains(conditions, config.Deleted)
}

func always(*config.Step) bool { return true }

func isConditional(s *config.Step) bool { return s.When != "" }

func readsNothing(*reads, *config.Step) {}

func keepsAll(*config.Step, string) bool { return true }

// TableOf returns the name of the table that a step is about, or "".
func TableOf(s *config.Step) string { return kindOf(s).table(s) }

// HoldsRules reports whether a step of p takes a table's rows for rules or patterns.
func HoldsRules(p *config.Pipeline, table string) bool {
	return slices.ContainsFunc(p.Steps, func(s config.Step) bool { return TableOf(&s) == table && kindOf(&s).columns != nil })
}
