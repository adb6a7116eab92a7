// Package parse is the step that takes a text apart with the patterns in a table.
package parse

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/automaton"
	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/format/shape/scope"
	"example.com/garnish/internal/steps/rulebook"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// maxSteps bounds the worst case of one pattern on one text.
const maxSteps = 1 << 28

var errTooMuchWork = errors.New("the text is too long for a pattern of this size; shorten one of them")

// Parse is the parse step.
type Parse struct {
	name     string
	settings *config.Patterns
	book     *rulebook.Book[pattern, prefilter]
	field    *event.Path
	into     *event.Path // nil to merge
	miss     operator.MissPolicy
	live     bool
	warner   *report.Warner
	recent   *report.Sampler
	scratch  sync.Pool
}

// scratch is the memory of one call.
type scratch struct {
	hits       []int32 // the pattern of each event that matched
	search     automaton.Search
	candidates []int32
	text       []byte
	placed     []bool
}

// match is a pattern and where its groups lie in a text.
type match struct {
	*pattern
	text   []byte
	bounds []int
}

// New builds the step. name is what the summary calls it.
func New(name string, cfg *config.Patterns, env *operator.Env) (operator.Step, error) {
	p := &Parse{
		name: name, settings: cfg, field: env.Layout.Path(cfg.Field), live: config.Live(env.Pipeline), warner: env.Warner,
		miss: env.NewMissPolicy(cfg.OnMiss, cfg.Into, cfg.Table), recent: env.Notables.Sampler(report.Unmatched, name),
	}
	if cfg.Into != operator.MergeInto {
		p.into = env.Layout.Path(cfg.Into)
	}
	p.book = rulebook.New(name, env.Table(cfg.Table), env, rulebook.Kind[pattern, prefilter]{
		Noun: "pattern", Index: newPrefilter,
		Compile: func(row *rulebook.Row) (pattern, int64) { return compile(row, cfg.Types) },
	})
	p.scratch.New = func() any { return new(scratch) }
	return p, nil
}

// Apply implements operator.Step.
func (p *Parse) Apply(tables *catalog.Tables, events []*event.Event) {
	s := p.scratch.Get().(*scratch)
	defer p.scratch.Put(s)
	edition := p.book.In(tables)
	s.hits = s.hits[:0]
	for _, e := range events {
		m, err := p.find(s, edition, e)
		switch {
		case err != nil:
		case m.pattern != nil:
			err = p.place(s, e, m)
		default:
			err = p.missed(e)
		}
		if err != nil {
			e.Fail(err)
		}
	}
	edition.CountHits(s.hits)
	p.book.Count(len(events), len(s.hits))
}

// find returns a match with no pattern if there is none.
func (p *Parse) find(s *scratch, edition *rulebook.Edition[pattern, prefilter], e *event.Event) (m match, err error) {
	value := e.Get(p.field)
	if event.IsNull(value) || value[0] == '{' || value[0] == '[' {
		return m, nil
	}
	s.text = event.AppendText(s.text[:0], value)
	s.candidates = edition.Index.appendCandidates(s.candidates[:0], &s.search, s.text)
	for _, n := range s.candidates {
		candidate := &edition.Rules[n].Compiled
		if int64(candidate.Steps)*int64(len(s.text)) > maxSteps {
			if err := edition.Skip(n, e, errTooMuchWork); err != nil {
				return m, err
			}
		} else if bounds := candidate.FindSubmatchIndex(s.text); bounds != nil {
			s.hits = append(s.hits, n)
			return match{pattern: candidate, text: s.text, bounds: bounds}, nil
		}
	}
	return m, nil
}

// place writes all groups in one pass, since later patterns may have any names.
func (p *Parse) place(s *scratch, e *event.Event, m match) (err error) {
	var own []byte
	if p.into == nil {
		own = e.JSON()
	}
	s.placed = append(s.placed[:0], make([]bool, len(m.groups))...)
	object := append(e.Arena().Tail(), '{')
	for name, value := range event.Members(own) {
		if at := m.groupNamed(event.Text(name)); at >= 0 {
			object = p.appendGroup(object, e, m, &m.groups[at], value)
			s.placed[at] = true
		} else {
			object = event.AppendMember(object, name, value)
		}
	}
	for at := range m.groups {
		if !s.placed[at] {
			object = p.appendGroup(object, e, m, &m.groups[at], event.Null)
		}
	}
	object = e.Arena().Keep(append(object, '}'))
	if p.into == nil {
		err = e.Load(object)
	} else {
		err = e.Set(p.into, object)
	}
	if err != nil {
		return err
	}
	return p.miss.Note(e, table.Hit)
}

// appendGroup appends a member, with the fallback if the group took no part in the match.
func (p *Parse) appendGroup(object []byte, e *event.Event, m match, g *group, fallback []byte) []byte {
	object = event.AppendMember(object, g.quoted, nil)
	switch text, took := g.in(m.text, m.bounds); {
	case !took:
		return append(object, fallback...)
	case g.kind == "" || g.kind == "text":
		return event.AppendString(object, text)
	case len(text) == 0 || string(text) == "-": // as logs write it
		return append(object, event.Null...)
	default:
		if typed, fits := columns.AppendAs(object, text, g.kind); fits {
			return typed
		}
		p.warner.Warnf("type "+p.name+" "+g.name, "%s: %s: %.60q in %s is not a %s; such values stay text", e.Place, p.name, text, g.name, g.kind)
		return event.AppendString(object, text)
	}
}

func (p *Parse) missed(e *event.Event) error {
	if count := p.recent.Draw(); count > 0 {
		text := string(event.Text(e.Get(p.field)))
		p.recent.Add(report.Notable{Key: report.Gist(text), Reason: table.NoPattern.String(), Example: text, Count: count})
	}
	if p.into != nil {
		if err := e.Set(p.into, event.Null); err != nil {
			return err
		}
	}
	if err := p.miss.Note(e, table.NoPattern); err != nil || !p.miss.Decide(e) {
		return err
	}
	return fmt.Errorf("no pattern of table %s matches %s (%s), and on_miss is fail", p.settings.Table, p.field, table.NoPattern)
}

// Reshape implements operator.Step. It goes by the patterns that are there at the start.
func (p *Parse) Reshape(shapes *scope.Scope) error {
	shapes.Read("field", p.field.String())
	groups := new(shape.Shape)
	for _, rule := range p.book.Latest().Rules {
		for _, g := range rule.Compiled.groups {
			groups.Put(g.name, shape.Cell(), true)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.settings.Types.Columns)) {
		if len(groups.Names()) > 0 && groups.Find(name) == nil {
			p.warner.Warnf("group "+p.name+" "+name, "%s: types names %q, and no pattern has such a group so far", p.name, name)
		}
	}
	// Patterns that come later may have any group.
	groups.Sampled = len(p.book.Latest().Rules) > 0
	groups.Closed = groups.Sampled && !p.live
	if p.into != nil {
		shapes.Events.Put(p.into.String(), groups, shapes.Certain)
	} else {
		shapes.Events.Absorb(groups)
	}
	p.miss.Reshape(shapes)
	return nil
}

// Report implements operator.Reporter.
func (p *Parse) Report(summary *report.Summary) { p.book.Report(summary) }
