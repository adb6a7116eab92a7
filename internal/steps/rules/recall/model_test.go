package recall_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
)

var origin = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

type payment struct {
	second       int
	payer, payee int // 0 for none
	amount       int
}

func (p payment) String() string {
	text := fmt.Sprintf(`{"ts":%q,"amount":%d,"pad":%q`, origin.Add(time.Duration(p.second)*time.Second).Format(time.RFC3339), p.amount, strings.Repeat("x", 300))
	if p.payer > 0 {
		text += fmt.Sprintf(`,"payer":"p%d"`, p.payer)
	}
	return text + fmt.Sprintf(`,"payee":%d}`, p.payee)
}

// modelRule puts its aggregate in the field of its own id.
type modelRule struct {
	key, fn     string
	over, delay int
}

func drawRule(r *rand.Rand, byPayer bool) modelRule {
	keys := []string{`"payer"`, `["payee","payer"]`, `"payer, payee"`, `["payee"]`, "null"}
	if byPayer {
		keys = keys[:3]
	}
	return modelRule{
		key:  keys[r.IntN(len(keys))],
		fn:   []string{"count", "sum", "max", "distinct"}[r.IntN(4)],
		over: []int{20, 100, 400}[r.IntN(3)], delay: []int{0, 0, 30}[r.IntN(3)],
	}
}

func (m modelRule) row(id string) string {
	return fmt.Sprintf(`{"id":%q,"key":%s,"compute":{"v":{"fn":%q,"of":"amount","over":"%ds","delay":"%ds"}},"when":"amount > 0","set":{"got.%[1]s":"v ?? -1"}}`,
		id, m.key, m.fn, m.over, m.delay)
}

// of returns the aggregate for the last of some payments, or false if that has no key.
func (m modelRule) of(all []payment) (value int, hasKey bool) {
	now := all[len(all)-1]
	byPayer, byPayee := strings.Contains(m.key, "payer"), strings.Contains(m.key, "payee")
	amounts := []int{}
	sum := 0
	for _, p := range all {
		inWindow := p.second <= now.second-m.delay && p.second > now.second-m.delay-m.over
		if inWindow && (!byPayer || p.payer == now.payer) && (!byPayee || p.payee == now.payee) {
			amounts = append(amounts, p.amount)
			sum += p.amount
		}
	}
	count := len(amounts)
	slices.Sort(amounts)
	greatest := slices.Max(append([]int{-1}, amounts...))
	values := map[string]int{"count": count, "sum": sum, "max": greatest, "distinct": len(slices.Compact(amounts))}
	return values[m.fn], !byPayer || now.payer > 0
}

type verdicts struct {
	Got        map[string]int
	Incomplete []string `json:"_incomplete_rules"`
}

// Whatever is kept, a rule is right unless it is marked. It is marked only while its window
// reaches back to what was no longer kept when it was last edited.
func TestRulesAgreeWithANaiveModelThroughEditsAndCrashes(t *testing.T) {
	for seed := range uint64(12) {
		keep := []int{0, 60, 600}[seed%3]
		t.Run(fmt.Sprintf("seed %d keep %d", seed, keep), func(t *testing.T) {
			t.Parallel()
			checkModel(t, rand.New(rand.NewPCG(seed, 1)), keep, 1+int(seed%2)*2, seed >= 6)
		})
	}
}

func checkModel(t *testing.T, r *rand.Rand, keep, tasks int, byPayer bool) {
	const lateness = 40
	settings := ""
	if keep > 0 {
		settings = fmt.Sprintf(", keep: %ds", keep)
	}
	if byPayer {
		settings += ", key: payer"
	}
	tester := garnishtest.Parse(t, fmt.Sprintf(`
inputs: {in: {time: ts, lateness: %ds, late_limit: 1m}}
tables: {rules: {key: id}}
steps: [{rules: {table: rules%s}}]
`, lateness, settings), garnishtest.Options{Tasks: tasks})
	tester.Put("rules", `{"id":"plain","when":"amount > 0","set":{"got.plain":"amount"}}`)

	rules := map[string]modelRule{}
	lostUpTo := map[string]int{}
	var all []payment
	marks := 0
	for second := 100; second < 1100; second++ {
		id := fmt.Sprint("r", r.IntN(6))
		switch dice := r.IntN(100); {
		case dice < 3:
			rules[id] = drawRule(r, byPayer)
			lostUpTo[id] = second + 1
			if keep > 0 {
				lostUpTo[id] -= keep + lateness
			}
			tester.Put("rules", rules[id].row(id))
		case dice < 5:
			delete(rules, id)
			tester.Delete("rules", id)
		case dice < 6:
			tester.Crash()
		}
		p := payment{second: second, payer: r.IntN(4), payee: 1 + r.IntN(2), amount: 1 + r.IntN(30)}
		if r.IntN(4) == 0 {
			p.second -= r.IntN(lateness)
		}
		all = append(all, p)
		tester.Send("in", p.String())

		var got verdicts
		if out := tester.Output(""); len(out) != 1 || json.Unmarshal([]byte(out[0]), &got) != nil {
			t.Fatalf("at %d came %q", second, out)
		}
		want := map[string]int{"plain": p.amount}
		for id, rule := range rules {
			value, hasKey := rule.of(all)
			if hasKey {
				want[id] = value
			}
			if !slices.Contains(got.Incomplete, id) {
				continue
			}
			marks++
			want[id] = got.Got[id]
			if start := p.second - rule.delay - rule.over; start >= lostUpTo[id] || keep == 600 {
				t.Fatalf("at %d, %s (%+v) is marked, though all from %d on was kept", second, id, rule, lostUpTo[id])
			}
		}
		if !maps.Equal(got.Got, want) {
			t.Fatalf("at %d got %v, want %v, of %+v", second, got.Got, want, rules)
		}
	}
	if keep < 600 && marks == 0 {
		t.Error("no rule was ever marked")
	}
}

// A rule that comes in mid-stream has the value that features have had from the start.
func TestEveryAggregateIsThatOfFeatures(t *testing.T) {
	computes := []string{
		`{fn: count}`, `{fn: sum, of: amount, over: 2m}`, `{fn: sum, of: amount, over: 5m}`, `{fn: mean, of: amount, over: 2m, delay: 10s}`,
		`{fn: stddev, of: amount, over: 2m}`, `{fn: min, of: amount, over: 30s}`, `{fn: first, of: amount, over: 2m}`, `{fn: last, of: payee}`,
		`{fn: list, of: amount, over: 20s}`, `{fn: distinct, of: amount, over: 1m}`, `{fn: count, over: 1m, where: amount > 20}`,
		`{fn: top, of: payee, by: amount, n: 3, over: 2m}`, `{fn: bottom, of: amount, over: 1m}`, `{fn: percentile, of: amount, p: 0.5, over: 5m}`,
		`{fn: percentile, of: amount, p: 0.9, over: 5m}`, `{fn: approx_distinct, of: amount, over: 1m}`, `{fn: sum, of: amount, half_life: 1m}`,
		`{fn: sum, of: amount, last_events: 5}`, `{fn: mean, of: amount, over: 1m, exclude_current: true}`,
	}
	var features []string
	for i, compute := range computes {
		features = append(features, fmt.Sprintf("f%d: %s", i, compute))
	}
	tester := garnishtest.Parse(t, fmt.Sprintf(`
inputs: {in: {time: ts, late_limit: 1m}}
tables: {rules: {key: id}}
steps:
  - features: {key: payee, compute: {%s}}
  - rules: {table: rules, keep: 1h}
`, strings.Join(features, ", ")), garnishtest.Options{})
	r := rand.New(rand.NewPCG(1, 2))
	added := 0
	for second := range 900 {
		for ; added < len(computes) && second >= 300+100*(added/4); added++ {
			tester.Put("rules", fmt.Sprintf(`{"id":"f%d","key":"payee","compute.v":%q,"set.got.f%[1]d":"v"}`, added, computes[added]))
		}
		if second%250 == 0 {
			tester.Crash()
		}
		tester.Send("in", payment{second: second - r.IntN(20), payee: 1 + r.IntN(2), amount: 1 + r.IntN(30)}.String())
		got := garnishtest.Read[struct{ Features, Got map[string]json.RawMessage }](tester, "")[0]
		for name, value := range got.Got {
			if string(value) != string(got.Features[name]) {
				t.Fatalf("at %d, the rule has %s for %s, and features have %s", second, value, name, got.Features[name])
			}
		}
		if len(got.Got) != added {
			t.Fatalf("at %d, %d of %d rules fired", second, len(got.Got), added)
		}
	}
}

// A comparison with a constant is mostly settled by a rough value. Adding 0 has it worked out in full.
func TestAThresholdIsExact(t *testing.T) {
	tester := garnishtest.Parse(t, `
inputs: {in: {time: ts}}
tables: {rules: {key: id}}
steps: [{rules: {table: rules}}]
`, garnishtest.Options{})
	for _, fn := range []string{"count", "sum", "mean", "min", "max"} {
		for i, test := range []string{"> 0.3", ">= 0.3", "== 0.3", "< 0.2", "<= 2", "!= 2"} {
			for id, when := range map[string]string{"rough": "v ", "full": "v + 0 "} {
				tester.Put("rules", fmt.Sprintf(`{"id":"%s-%s-%d","compute.v":"{fn: %[2]s, of: amount, over: 3s}","when":%[4]q}`, id, fn, i, when+test))
			}
		}
	}
	amounts := []string{"0.1", "0.2", "0.3", "null", "null", "-0.1", "0.30000000000000000001", "3e-1", `"0.2"`, "1e40", "-1e40"}
	r := rand.New(rand.NewPCG(3, 4))
	for second := range 400 {
		tester.Send("in", fmt.Sprintf(`{"ts":%d,"amount":%s}`, origin.Unix()+int64(second), amounts[r.IntN(len(amounts))]))
		fired := map[string][]string{}
		for _, id := range garnishtest.Read[struct{ Rules []string }](tester, "")[0].Rules {
			way, rule, _ := strings.Cut(id, "-")
			fired[way] = append(fired[way], rule)
		}
		if !slices.Equal(fired["rough"], fired["full"]) || len(fired["full"]) == 0 {
			t.Fatalf("at %d these fired: %v", second, fired)
		}
	}
}
