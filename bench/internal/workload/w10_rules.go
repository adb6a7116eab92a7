package workload

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

// w10Rules gives each transaction the verdicts of 100 rules, no two of which have the same aggregate.
var w10Rules = Workload{
	OnDisk: true,
	Data:   dataset.Spec{Events: 2_000_000, Users: 40_000, Kind: dataset.Cards},
	Entries: func(_ context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		return []contest.Contestant{
			s.w10RulesGarnish("garnish", ""), s.w10RulesGarnish("garnish-keep", ", keep: 24h"),
			s.w10RulesFlink("rocksdb"), s.w10RulesFlink("heap"),
		}, nil
	},
}

// The fields that a key may have, as the peer numbers them.
const (
	byCard = 1 << iota
	byMerchant
	byCurrency
)

// keyedRule fires where an aggregate of the amounts is over a limit.
type keyedRule struct {
	id     string
	key    int
	fn     string
	window time.Duration
	limit  int
}

// keyedRules returns each function of each window of each key, with limits that about one event in a hundred passes in the plain form.
func keyedRules(data dataset.Spec) (rules []keyedRule) {
	const days, merchants, currencies = 5, 1000, 4
	cards := float64(data.Users)
	keys := []struct {
		fields int
		count  float64
	}{
		{byCard, cards}, {byMerchant, merchants}, {byCard | byMerchant, cards * merchants},
		{byCard | byCurrency, cards * currencies}, {byMerchant | byCurrency, merchants * currencies},
	}
	for _, key := range keys {
		for _, window := range []time.Duration{10 * time.Minute, time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour} {
			others := float64(data.Events) / days * window.Hours() / 24 / key.count
			add := func(fn string, limit float64) {
				rules = append(rules, keyedRule{fmt.Sprintf("r%02d", len(rules)), key.fields, fn, window, int(limit)})
			}
			add("count", 1+others+3*math.Sqrt(others))
			add("sum", 990+500*others+1400*math.Sqrt(others))
			add("mean", 500+min(490, 680/math.Sqrt(1+others)))
			add("max", 1000-10/(1+others))
		}
	}
	return rules
}

func (r keyedRule) yaml(data dataset.Spec) string {
	var fields []string
	for bit, field := range []string{data.CardPath(), "merchant_id", "currency"} {
		if r.key&(1<<bit) != 0 {
			fields = append(fields, field)
		}
	}
	of := ", of: amount"
	if r.fn == "count" {
		of = ""
	}
	return fmt.Sprintf("- {id: %s, key: [%s], compute: {value: {fn: %s%s, over: %s}}, when: value > %d}\n",
		r.id, strings.Join(fields, ", "), r.fn, of, r.window, r.limit)
}

func (r keyedRule) csv(dataset.Spec) string {
	return fmt.Sprintf("%s,%d,%s,%d,%d\n", r.id, r.key, r.fn, r.window.Milliseconds(), r.limit)
}

func (s Setup) writeKeyedRules(path string, format func(keyedRule, dataset.Spec) string) error {
	var text []byte
	for _, rule := range keyedRules(s.Data) {
		text = append(text, format(rule, s.Data)...)
	}
	return os.WriteFile(path, text, 0o644)
}

func (s Setup) w10RulesGarnish(name, settings string) contest.Contestant {
	return contest.Contestant{Name: name, Run: func(t *contest.Turn) error {
		rules := filepath.Join(t.Dir, "rules.yaml")
		if err := s.writeKeyedRules(rules, keyedRule.yaml); err != nil {
			return err
		}
		return s.timeGarnish(t, fmt.Sprintf(`inputs:
  %s
tables:
  rules: {file: %q, key: id}
steps:
  - rules: {table: rules%s}
outputs:
  judged: {file: %q}
`, timedInput("events", s.events()), rules, settings, t.OutputFile()), "--state", stateDir(t))
	}}
}

func (s Setup) w10RulesFlink(backend string) contest.Contestant {
	return contest.Contestant{Name: "flink-" + backend, Role: contest.Peer, Run: func(t *contest.Turn) error {
		rules := filepath.Join(t.Dir, "rules.csv")
		if err := s.writeKeyedRules(rules, keyedRule.csv); err != nil {
			return err
		}
		return s.timeFlink(t, "BroadcastRules", s.events(), rules, s.Data.CardPath(), backend, stateDir(t))
	}}
}
