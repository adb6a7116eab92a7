package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
)

// The payments go through four stages, and leave from two of them.
const paymentsPipeline = `
inputs:
  payments: {topic: payments, time: ts}
tables:
  shops: {topic: shops, key: shop}
steps:
  - features: {key: card, into: ., compute: {spent: {fn: sum, of: amount, over: 10s}}}
  - dedupe: {key: id, within: 1h}
  - join: {table: shops, key: shop, into: ., fields: [region], wait: 10h, on_miss: unmatched}
  - copy: payments_sink
  - window: {key: region, tumble: 5s, compute: {total: {fn: sum, of: amount}}}
outputs:
  totals: {topic: totals, default: true}
  payments_sink: {topic: joined}
  unmatched: {topic: unmatched}
`

type payment struct {
	id, card, shop, amount int
	at                     event.Time
}

func (p payment) fields() string {
	return fmt.Sprintf(`"id":%d,"card":%d,"shop":%d,"amount":%d,"ts":%q`, p.id, p.card, p.shop, p.amount, p.at.AppendRFC3339(nil))
}

// payments has repeats, shops whose rows come late, one that never has a row, and a wrong clock.
// The rest are written in order, so no fault may make one late, or its features low.
func payments(random *rand.Rand) scenario {
	const shops, regions = 12, 4
	s := scenario{pipeline: paymentsPipeline, want: map[string][]string{"totals": nil, "payments_sink": nil, "unmatched": nil}}
	var all []payment
	at := epoch
	for id := range 100 + random.IntN(200) {
		at = at.Add(time.Duration(1+random.IntN(400)) * time.Millisecond)
		if random.IntN(100) == 0 {
			at = at.Add(time.Minute)
		}
		p := payment{id: id, card: random.IntN(8), shop: random.IntN(shops + 1), amount: 1 + random.IntN(99)}
		if id > 0 && random.IntN(8) == 0 {
			p = pick(random, all)
		}
		p.at = at
		all = append(all, p)
		s.arrivals = append(s.arrivals, arrival{at: at, key: random.IntN(100), value: "{" + p.fields() + "}"})
	}
	wrong := pick(random, s.arrivals[1:len(s.arrivals)/2])
	outlier := payment{id: -1, card: -1, shop: shops, amount: 1, at: wrong.at.Add(time.Hour)}
	s.arrivals = append(s.arrivals, arrival{at: wrong.at, key: wrong.key, value: "{" + outlier.fields() + "}"})
	all = append(all, outlier)
	for shop := range shops {
		arrives := epoch.Add(time.Duration(random.Int64N(int64(at - epoch))))
		s.arrivals = append(s.arrivals, arrival{at: arrives, isRow: true, value: fmt.Sprintf(`{"shop":%d,"region":%d}`, shop, shop%regions)})
	}

	totals := map[window]int{}
	for i, p := range all {
		if slices.ContainsFunc(all[:i], func(earlier payment) bool { return earlier.id == p.id }) {
			continue
		}
		spent := 0
		for _, earlier := range all[:i+1] {
			if earlier.card == p.card && earlier.at > p.at.Add(-10*time.Second) {
				spent += earlier.amount
			}
		}
		if p.shop == shops {
			s.expect("unmatched", `{%s,"spent":%d,"region":null,"_miss":{"shops":"unknown_key"}}`, p.fields(), spent)
			continue
		}
		s.expect("payments_sink", `{%s,"spent":%d,"region":%d}`, p.fields(), spent, p.shop%regions)
		totals[window{key: p.shop % regions, start: floor(p.at, 5*time.Second)}] += p.amount
	}
	for w, total := range totals {
		s.expect("totals", `{"region":%d,"window_start":%q,"window_end":%q,"total":%d}`,
			w.key, w.start.AppendRFC3339(nil), w.start.Add(5*time.Second).AppendRFC3339(nil), total)
	}
	return s
}
