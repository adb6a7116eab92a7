package sandbox_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/garnish/internal/app/inspect"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
	"example.com/garnish/internal/run/savepoint"
	"example.com/garnish/internal/state"
)

const spreadRules = `
inputs: {in: {time: ts, lateness: 0s, late_limit: 1s}}
tables: {rules: {key: id}}
steps: [{name: judge, rules: {table: rules, key: card, keep: 5m, history: {}}}]
outputs: {out: {}}
`

type sale struct{ second, card, shop, amount int }

func (s sale) record() sandbox.Record {
	return sandbox.Record{JSON: fmt.Appendf(nil, `{"ts":%d,"card":%d,"shop":%d,"amount":%d}`, 1_700_000_000+s.second, s.card, s.shop, s.amount)}
}

// sumRule puts a sum of amounts in the field of its own id.
type sumRule struct {
	id     string
	byShop bool
	over   int
}

func (r sumRule) record() sandbox.Record {
	key := "card"
	if r.byShop {
		key = "card,shop"
	}
	return sandbox.Record{JSON: fmt.Appendf(nil, `{"id":%q,"key":%q,"compute.v":"{fn: sum, of: amount, over: %ds}","set.got.%[1]s":"v"}`, r.id, key, r.over)}
}

// of returns the sum for the last of some sales.
func (r sumRule) of(sales []sale) (sum int) {
	last := sales[len(sales)-1]
	for _, s := range sales {
		if s.card == last.card && (s.shop == last.shop || !r.byShop) && s.second > last.second-r.over {
			sum += s.amount
		}
	}
	return sum
}

// judged is a sandbox of spreadRules, and all that it has been given.
type judged struct {
	*sandbox.Sandbox
	t     *testing.T
	rules []sumRule
	sales []sale
}

func newJudged(t *testing.T, tasks int, history []sale) *judged {
	j := &judged{t: t, sales: slices.Clone(history)}
	p, err := config.ParseDetached([]byte(spreadRules), "pipeline.yaml")
	j.must(err)
	j.Sandbox, err = inspect.Sandbox(p, plan.Options{Log: slog.New(slog.DiscardHandler)}, sandbox.Layout{Tasks: tasks})
	j.must(err)
	t.Cleanup(func() { j.must(j.Close()) })
	for _, row := range history {
		j.must(j.History("judge", row.record()))
	}
	j.must(j.Start())
	return j
}

func (j *judged) must(err error) {
	j.t.Helper()
	if err != nil {
		j.t.Fatal(err)
	}
}

func (j *judged) add(rules ...sumRule) {
	for _, rule := range rules {
		j.must(j.Put("rules", rule.record()))
	}
	j.rules = append(j.rules, rules...)
}

func (j *judged) send(sales []sale) {
	j.t.Helper()
	for _, s := range sales {
		j.sales = append(j.sales, s)
		j.must(j.Send("in", s.record()))
		out, err := j.Output("out")
		j.must(err)
		var verdict struct {
			Got        map[string]int
			Incomplete []string `json:"_incomplete_rules"`
		}
		j.must(json.Unmarshal(slices.Concat(out...), &verdict))
		want := map[string]int{}
		for _, rule := range j.rules {
			want[rule.id] = rule.of(j.sales)
		}
		if !maps.Equal(verdict.Got, want) || verdict.Incomplete != nil {
			j.t.Fatalf("%+v gave %+v, want %v", s, verdict, want)
		}
	}
}

// rescale returns a sandbox that goes on from some stores, as it would from their savepoint.
func (j *judged) rescale(tasks int, from []*state.Store) *judged {
	next := newJudged(j.t, tasks, nil)
	next.add(j.rules...)
	next.sales = j.sales
	contents := savepoint.Contents{Stores: from}
	stores, groups := next.LastStores()
	for i, store := range stores {
		task := savepoint.Task{
			Store: store, Steps: savepoint.StatefulSteps(next.Chain.Links), Layout: next.Chain.Env.Layout,
			Groups: groups[i], Commit: func() error { return store.Commit(true) },
		}
		j.must(task.Empty())
		j.must(task.Load(j.t.Context(), contents.Records(savepoint.Step{ID: "judge"})))
		j.must(task.Commit())
	}
	j.must(next.Crash())
	j.must(next.Run())
	return next
}

// Tasks that have seen the same rules come in different orders have laid out their state differently.
func TestSpreadRulesAreRescaledWhateverEachTaskHasSeen(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	second := 0
	draw := func(count int) (sales []sale) {
		for range count {
			second++
			sales = append(sales, sale{second: second, card: r.IntN(20), shop: r.IntN(2), amount: 1 + r.IntN(99)})
		}
		return sales
	}
	short, long, pair := sumRule{"short", false, 30}, sumRule{"long", false, 100}, sumRule{"pair", true, 100}
	history, first := draw(50), draw(100)
	one, other := newJudged(t, 2, history), newJudged(t, 2, history)
	one.add(short, long, pair)
	other.add(pair, long, short)
	one.send(first)
	other.send(first)
	ones, _ := one.LastStores()
	others, _ := other.LastStores()

	j, stores := one, []*state.Store{ones[0], others[1]}
	for round, tasks := range []int{3, 1, 7, 2} {
		j = j.rescale(tasks, stores)
		j.send(draw(40))
		j.add(sumRule{fmt.Sprint("new", round), round%2 == 0, 150 + 40*round})
		j.send(draw(40))
		j.must(j.Delete("rules", j.Now(), event.Place{}, j.rules[0].id))
		j.rules = j.rules[1:]
		j.send(draw(40))
		stores, _ = j.LastStores()
	}
}
