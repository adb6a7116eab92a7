package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/expr"
	"example.com/garnish/internal/steps/rules/ruleindex"
	"example.com/garnish/internal/table"
	"example.com/garnish/internal/table/catalog"
	"example.com/garnish/internal/task/operator"
)

// rig is a rules step whose table is given as JSON. A row's key is its name, or else its id.
type rig struct {
	*Rules
	env    *operator.Env
	tables *catalog.Tables
}

func newRig(t rapid.TB, match string) *rig {
	p, err := config.Resolve(config.Pipeline{
		Inputs:  []config.Input{{Name: "in", Source: config.Source{File: "in.jsonl", Time: "ts"}}},
		Tables:  []config.Table{{Name: "rules", Source: config.Source{File: "rules.jsonl"}, Key: []string{"id"}}},
		Steps:   []config.Step{{Rules: &config.Rules{Table: "rules", Match: match}}},
		Outputs: []config.Output{{Name: "out", File: "out.jsonl", Default: true}, {Name: "review", File: "review.jsonl"}},
	})
	must(t, err)
	env := operator.NewEnv(p, report.NewWarner(slog.New(slog.DiscardHandler)))
	s, err := New("rules", p.Steps[0].Rules, env)
	must(t, err)
	r := &rig{Rules: Of(s), env: env, tables: env.NewTables()}
	empty, err := table.Open(table.Config{Indexes: env.Tables[0].Indexes})
	must(t, err)
	r.tables.Views[0] = empty.View()
	return r
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) load(room int64, rules ...string) error {
	var rows []table.Row
	for _, rule := range rules {
		key := event.Member([]byte(rule), "name")
		if key == nil {
			key = event.Member([]byte(rule), "id")
		}
		rows = append(rows, table.Row{Key: event.Text(key), JSON: []byte(rule)})
	}
	for _, row := range rows {
		if err := r.book.Check(row); err != nil {
			return err
		}
	}
	compiled, err := r.book.Compile(slices.Values(rows), room)
	if err == nil {
		compiled.Adopt()
		r.tables.Views[0] = table.WithCompiled(r.tables.Views[0], []table.Compiled{compiled})
	}
	return err
}

func eventOf(t rapid.TB, layout *event.Layout, text string) *event.Event {
	e := event.NewBatch(layout).Add()
	must(t, e.Load([]byte(text)))
	return e
}

func (r *rig) apply(e *event.Event) string {
	r.Apply(r.tables, []*event.Event{e})
	return string(e.JSON())
}

func (r *rig) figures() report.RuleSet {
	var summary report.Summary
	r.Report(&summary)
	return summary.RuleSets[0]
}

var (
	paths     = rapid.SampledFrom([]string{"a", "b", "c", "n.a", `$env["n.a"]`, "n"})
	constants = rapid.SampledFrom([]string{
		"0", "-0.0", "1", "1.0", "2", "1.5", `"1"`, `"x"`, `"é"`, `""`, "true", "false", "null", "[1]", "9007199254740993",
		"9007199254740992.0", "12345678901234567890", `duration("1s")`, `date("1970-01-01")`,
		`"1.0"`, `"True"`, `"1970-01-01T01:00+01:00"`, `"01/01/1970"`,
	})
	values = rapid.SampledFrom([]string{
		"0", "-0", "-0.0", "1", "1.0", "1e0", "2", "15e-1", `"1"`, `"x"`, `"\u0078"`, `"\u00e9"`, `""`, "true", "false", "null", "[1]",
		"9007199254740992", "9007199254740993", "12345678901234567890", `"1970-01-01"`, `{"a":1}`, `{"a":"x"}`,
		`"1.50"`, `"01"`, `"true"`, `"NaN"`, `"01/01/1970"`,
	})
)

func drawCondition(t *rapid.T, depth int) string {
	path, constant := paths.Draw(t, "path"), constants.Draw(t, "constant")
	switch kind := rapid.IntRange(0, 6+min(depth, 1)*6).Draw(t, "kind"); kind {
	case 0, 1:
		return path + " == " + constant
	case 2:
		return constant + " == " + path
	case 3:
		return path + " in [" + strings.Join(rapid.SliceOfN(constants, 0, 4).Draw(t, "list"), ", ") + "]"
	case 4:
		return path
	case 5, 6:
		return path + rapid.SampledFrom([]string{" != ", " < ", " >= "}).Draw(t, "operator") + constant
	case 7:
		return "not (" + drawCondition(t, depth-1) + ")"
	default:
		return "(" + drawCondition(t, depth-1) + []string{") and (", ") or ("}[kind%2] + drawCondition(t, depth-1) + ")"
	}
}

func drawEvent(t *rapid.T) string {
	object := []byte{'{'}
	for _, name := range []string{`"a"`, `"b"`, `"c"`, `"n"`, `"n.a"`} {
		if rapid.IntRange(0, 4).Draw(t, "present") > 0 {
			object = event.AppendMember(object, []byte(name), []byte(values.Draw(t, "value")))
		}
	}
	return string(object) + "}"
}

// Half the rules arrive after the layout is sealed, and an earlier step has set c.
func TestIndexedEvaluationEqualsEachRuleOnItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, plain := newRig(t, "all"), new(event.Layout)
		edited := r.env.Layout.Path("c")
		var rows []string
		var programs []*expr.Program
		for id := range 30 {
			when := drawCondition(t, 3)
			program, err := expr.Compile(when, plain)
			must(t, err)
			programs, rows = append(programs, program), append(rows, fmt.Sprintf(`{"id":%d,"when":%q}`, id, when))
		}
		must(t, r.load(math.MaxInt64, rows[:rapid.SampledFrom([]int{0, 1, len(rows)}).Draw(t, "early")]...))
		event.NewBatch(r.env.Layout)
		must(t, r.load(math.MaxInt64, rows...))
		failures := make([]int64, len(rows))
		for range 20 {
			e, want := eventOf(t, r.env.Layout, drawEvent(t)), []int{}
			must(t, e.Set(edited, []byte(values.Draw(t, "c"))))
			alone := eventOf(t, plain, string(e.JSON()))
			for id, program := range programs {
				holds, err := program.Bool(alone, nil)
				if holds {
					want = append(want, id)
				} else if err != nil && !slices.ContainsFunc(program.Guards(), func(g expr.Guard) bool { return !g.Admits(alone) }) {
					failures[id]++
				}
			}
			ids, _ := json.Marshal(want)
			if got := event.Member([]byte(r.apply(e)), "rules"); string(got) != string(ids) {
				t.Fatalf("%s: got %s, want %s", alone.JSON(), got, ids)
			}
		}
		for id, rule := range r.figures().Rules {
			if rule.Errors != failures[id] {
				t.Fatalf("%s: %d errors, want %d", rows[id], rule.Errors, failures[id])
			}
		}
	})
}

func TestAnEventMeetsOnlyTheRulesOfItsRarestValue(t *testing.T) {
	r := newRig(t, "all")
	var rows []string
	for id := range 100 {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"when":"amount > 5 and currency == 'EUR' and shop in [%[1]d, -1]"}`, id))
	}
	must(t, r.load(math.MaxInt64, rows...))
	e := eventOf(t, r.env.Layout, `{"currency":"EUR","shop":7}`)
	var search ruleindex.Search
	search.Run(r.book.Latest().Index.Index, []*event.Event{e})
	if got := search.Candidates(0); !slices.Equal(got, []int32{7}) {
		t.Errorf("got %v", got)
	}
}

func TestAChangeCompilesOneRuleAndKeepsTheCounts(t *testing.T) {
	r := newRig(t, "all")
	must(t, r.load(math.MaxInt64, `{"id":1}`, `{"id":2}`))
	r.apply(eventOf(t, r.env.Layout, `{}`))
	before, version := r.book.Latest().Rules, r.figures().Version
	must(t, r.load(math.MaxInt64, `{"id":1}`, `{"id":2,"when":"a"}`))
	after, figures := r.book.Latest().Rules, r.figures()
	if before[0] != after[0] || before[1] == after[1] || figures.Version == version || figures.Rules[1].Hits != 1 {
		t.Errorf("got %+v", figures)
	}
}

func TestOrderAndVersionDoNotDependOnEarlierRules(t *testing.T) {
	ids := rapid.SampledFrom([]string{"2", "10", "1.5", `"a"`, `"a10"`, `"a2"`, `"b"`, `"é"`})
	rapid.Check(t, func(t *rapid.T) {
		changed, hits := newRig(t, "all"), map[string]int64{}
		for range 6 {
			var rows []string
			for _, key := range rapid.SliceOfDistinct(rapid.IntRange(0, 9), rapid.ID).Draw(t, "keys") {
				rows = append(rows, fmt.Sprintf(`{"name":%d,"id":%s,"set":{"k":%[1]d},"priority":%[3]d,"enabled":%t}`,
					key, ids.Draw(t, "id"), rapid.IntRange(0, 2).Draw(t, "priority"), rapid.Bool().Draw(t, "enabled")))
			}
			fresh := newRig(t, "all")
			must(t, errors.Join(changed.load(math.MaxInt64, rows...), fresh.load(math.MaxInt64, rows...)))
			got, want := changed.apply(eventOf(t, changed.env.Layout, `{}`)), fresh.apply(eventOf(t, fresh.env.Layout, `{}`))
			if got != want || changed.figures().Version != fresh.figures().Version {
				t.Fatalf("got %s and %+v, want %s and %+v", got, changed.figures(), want, fresh.figures())
			}
			// Hits last as long as their id does.
			wanted, earlier := fresh.figures().Rules, hits
			hits = map[string]int64{}
			for i := range wanted {
				wanted[i].Hits += earlier[wanted[i].ID]
				hits[wanted[i].ID] = wanted[i].Hits
			}
			if counted := changed.figures().Rules; !slices.Equal(counted, wanted) {
				t.Fatalf("counted %+v, want %+v", counted, wanted)
			}
		}
	})
}

func TestHitsOfLargeBatchesAtOnceAreEachCountedOnce(t *testing.T) {
	const workers, batchSize = 4, enoughHits + 7
	r := newRig(t, "all")
	must(t, r.load(math.MaxInt64, `{"id":1}`, `{"id":2,"when":"a == 1"}`, `{"id":3,"when":"a == 2"}`))
	batches := make([][]*event.Event, workers)
	for i := range workers * batchSize {
		batches[i%workers] = append(batches[i%workers], eventOf(t, r.env.Layout, fmt.Sprintf(`{"a":%d}`, i%2)))
	}
	var group sync.WaitGroup
	for _, batch := range batches {
		group.Go(func() { r.Apply(r.tables, batch) })
	}
	group.Wait()
	for i, want := range []int64{workers * batchSize, workers * batchSize / 2, 0} {
		if got := r.figures().Rules[i]; got.Hits != want {
			t.Errorf("rule %s has %d hits, want %d", got.ID, got.Hits, want)
		}
	}
}

func TestTheVersionDependsOnlyOnWhatRulesMean(t *testing.T) {
	file, query := newRig(t, "all"), newRig(t, "first")
	must(t, file.load(math.MaxInt64, `{"id":"a","when":"x","set":{"n":1},"drop":true,"priority":2}`, `{"id":"b","when":"y"}`))
	must(t, query.load(math.MaxInt64,
		`{"when":"y","id":"b","set":null,"drop":0,"enabled":1,"route":""}`,
		`{"id":"a","when":"x","set":"{\"n\": \"1\"}","drop":1,"priority":"2.0","comment":"why"}`))
	if a, b := file.figures().Version, query.figures().Version; a != b {
		t.Errorf("%s is not %s", a, b)
	}
}

func TestAFailedRuleLeavesNoTrace(t *testing.T) {
	for match, want := range map[string]string{
		"first": `{"s":"x","n":300,"a":2,"_rule_errors":["endless","failing"],"rules":["good"]}`,
		"all":   `{"s":"x","n":300,"a":2,"b":2,"_rule_errors":["endless","failing"],"rules":["good","last"]}`,
	} {
		r := newRig(t, match)
		must(t, r.load(math.MaxInt64,
			`{"id":"endless","when":"all(1..n, all(1..n, all(1..n, # > 0)))"}`,
			`{"id":"failing","set":{"a":1,"n":0,"b":"s * 2"}}`,
			`{"id":"good","when":"a == null","set":{"a":2}}`,
			`{"id":"last","when":"a == null","set":{"a.b":3,"b":"a"}}`))
		got := r.apply(eventOf(t, r.env.Layout, `{"s":"x","n":300}`))
		if rules := r.figures().Rules; got != want || rules[0].Errors != 1 || rules[1].Errors != 1 || rules[1].Hits != 0 {
			t.Errorf("%s: got %s and %+v", match, got, rules)
		}
	}
}

func TestBrokenRulesAreNamed(t *testing.T) {
	for columns, want := range map[string]string{
		`"when":"amount >> 5"`:                      "when, column 9: ",
		`"when":""`:                                 "when: it is empty",
		`"when":5`:                                  "when: a condition must be true or false",
		`"whem":"a"`:                                `unknown column "whem"; did you mean "when"?`,
		`"condition":"a"`:                           `when: it is missing, and the column "condition"`,
		`"set":{"a":1,"when":"b"}`:                  "when: it is inside set",
		`"valid_until":20250101`:                    "valid_until: 20250101 is no certain time; write it as",
		`"when":"a","enable":false`:                 `unknown column "enable"; did you mean "enabled"?`,
		`"when":"lookup('rule', a).b"`:              `when: there is no table "rule"; did you mean "rules"?`,
		`"when":"a","active":false`:                 `unknown column "active"; a rule has id, priority, enabled, key, compute, set, route, drop, valid_from, valid_until, when.`,
		`"route":"reviews"`:                         `route: there is no output "reviews"; did you mean "review"?`,
		`"route":"review","drop":true`:              "drop: an event cannot be both",
		`"drop":2`:                                  "drop: 2 is neither true nor false",
		`"priority":"high"`:                         `priority: "high" is not a number`,
		`"set":"a: 1"`:                              "set: invalid JSON",
		`"set":[1]`:                                 "set: a map of fields",
		`"set":{"a":"1 +"}`:                         "set.a, column 3: ",
		`"set":{"a":{"b":1}}`:                       "set.a: an expression is needed",
		`"set":{"_time":"ts"}`:                      "set._time: ",
		`"set.rules":"1"`:                           "set.rules: ",
		`"valid_until":45306`:                       "valid_until: 45306 could be a spreadsheet's days",
		`"valid_from":"soon"`:                       "valid_from: ",
		`"valid_from":2000000000,"valid_until":1e9`: "valid_until: it is before",
		`"when":"a matches '(x{1000}y{1000}){50}'"`: "when, column 11: ",
	} {
		err := newRig(t, "all").load(math.MaxInt64, `{"id":"r",`+columns+"}")
		if err == nil || !strings.HasPrefix(err.Error(), `rule "r": `+want) {
			t.Errorf("%s: got %v, want %s", columns, err, want)
		}
	}
}

func TestARuleMustHaveTheKeyOfItsStep(t *testing.T) {
	r := newRig(t, "all")
	r.compiler.settings.Key = []string{"payer"}
	const rule = `{"id":"r","key":%q,"compute":{"n":{"fn":"count"}}}`
	must(t, r.load(math.MaxInt64, fmt.Sprintf(rule, "payee,payer")))
	if err := r.load(math.MaxInt64, fmt.Sprintf(rule, "payee")); err == nil || !strings.Contains(err.Error(), "key: it must include payer") {
		t.Errorf("got %v", err)
	}
}

func TestRulesThatDoNotFitAreRefused(t *testing.T) {
	err := newRig(t, "all").load(10_000, `{"id":1,"when":"a in [0] or b == repeat('x', 20000)"}`)
	if _, ok := errors.AsType[*table.RoomError](err); !ok {
		t.Errorf("got %v", err)
	}
}

func FuzzRow(f *testing.F) {
	f.Add(`{"id":1,"when":"a == 1 or b in [2]","set":{"c.d":"a"},"route":"review","priority":"1","valid_from":"2024-01-01"}`)
	f.Add(`{"id":"x","set":"{\"a\":1}","set.b":"b","drop":"yes"}`)
	f.Fuzz(func(t *testing.T, row string) {
		r := newRig(t, "all")
		if !strings.HasPrefix(row, "{") || event.Validate([]byte(row)) != nil || r.load(math.MaxInt64, row) != nil {
			return
		}
		must(t, event.Validate([]byte(r.apply(eventOf(t, r.env.Layout, `{"a":1,"b":"x"}`)))))
	})
}
