package simulation

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"example.com/garnish/internal/data/event"
)

const correctedOrders = `
inputs:
  orders: {topic: orders, time: ts, correct: {id: id, for: 7d}}
tables:
  customers: {topic: customers, key: customer, delete_when: gone}
  regions: {topic: regions, key: region}
  prices: {topic: prices, key: sku, time: since}
steps:
  - join: {table: customers, key: customer, into: ., fields: [region], wait: 2s, on_miss: unmatched}
  - set: {tax: 'lookup("regions", region).tax'}
  - filter: tax != 0
  - join: {table: prices, key: sku, as_of: true, into: ., fields: [price], on_miss: drop}
`

const correctedOutputs = `
outputs:
  priced_sink: {topic: priced, default: true}
  unmatched: {topic: unmatched}
`

const correctedTotals = `
  - window: {key: region, tumble: 5s, compute: {total: {fn: sum, of: price}}}
outputs:
  totals: {topic: totals, default: true}
  unmatched: {topic: unmatched}
`

type order struct {
	id, version, customer, sku int
	at                         event.Time
}

func (o order) fields() string {
	return fmt.Sprintf(`"id":%d,"version":%d,"customer":%d,"sku":%d,"ts":%q`, o.id, o.version, o.customer, o.sku, o.at.AppendRFC3339(nil))
}

// shop is orders and their tables, as they stand in the end.
type shop struct {
	arrivals []arrival
	orders   map[int]order
	regionOf map[int]int
	taxOf    map[int]int
	prices   map[int]map[event.Time]int // by sku, and the time from which they hold
}

// newShop replaces some orders, and changes every table all along. Some changes make no difference.
func newShop(random *rand.Rand) shop {
	const customers, regions, skus = 10, 4, 3
	s := shop{orders: map[int]order{}, regionOf: map[int]int{}, taxOf: map[int]int{}, prices: map[int]map[event.Time]int{}}
	at := epoch
	put := func(table int, format string, args ...any) {
		s.arrivals = append(s.arrivals, arrival{at: at, isRow: true, to: table, value: fmt.Sprintf(format, args...)})
	}
	for region := range regions {
		s.taxOf[region] = 1
		put(1, `{"region":%d,"tax":1}`, region)
	}
	for turn := range 200 + random.IntN(200) {
		at = at.Add(time.Duration(1+random.IntN(300)) * time.Millisecond)
		customer, region, sku := random.IntN(customers), random.IntN(regions), random.IntN(skus)
		switch roll := random.IntN(20); {
		case roll < 3:
			s.regionOf[customer] = region
			put(0, `{"customer":%d,"region":%d,"gone":false,"note":%d}`, customer, region, turn)
		case roll == 3:
			delete(s.regionOf, customer)
			put(0, `{"customer":%d,"gone":true}`, customer)
		case roll == 4:
			s.taxOf[region] = random.IntN(3)
			put(1, `{"region":%d,"tax":%d}`, region, s.taxOf[region])
		case roll < 7:
			since := epoch.Add(time.Duration(random.Int64N(int64(at - epoch))))
			if s.prices[sku] == nil {
				s.prices[sku] = map[event.Time]int{}
			}
			s.prices[sku][since] = 1 + random.IntN(3)
			put(2, `{"sku":%d,"since":%q,"price":%d}`, sku, since.AppendRFC3339(nil), s.prices[sku][since])
		default:
			o := order{id: random.IntN(150), version: turn, customer: customer, sku: sku, at: at}
			s.orders[o.id] = o
			s.arrivals = append(s.arrivals, arrival{at: at, key: o.id, value: "{" + o.fields() + "}"})
		}
	}
	for customer := range customers { // so that each miss has one reason
		if _, known := s.regionOf[customer]; !known {
			put(0, `{"customer":%d,"region":0,"gone":false}`, customer)
			put(0, `{"customer":%d,"gone":true}`, customer)
		}
	}
	return s
}

// freshRun returns a scenario with the unmatched orders, and visits those that get a price.
func (s shop) freshRun(pipeline string, priced func(sc *scenario, o order, region, price int)) scenario {
	sc := scenario{pipeline: pipeline, arrivals: s.arrivals, want: map[string][]string{"unmatched": nil}}
	for _, o := range s.orders {
		region, known := s.regionOf[o.customer]
		latest := event.NoTime
		for since := range s.prices[o.sku] {
			if since <= o.at {
				latest = max(latest, since)
			}
		}
		if !known {
			sc.expect("unmatched", `{%s,"region":null,"_miss":{"customers":"deleted"}}`, o.fields())
		} else if s.taxOf[region] != 0 && latest != event.NoTime {
			priced(&sc, o, region, s.prices[o.sku][latest])
		}
	}
	return sc
}

func corrections(random *rand.Rand) scenario {
	s := newShop(random)
	sc := s.freshRun(correctedOrders+correctedOutputs, func(sc *scenario, o order, region, price int) {
		sc.expect("priced_sink", `{%s,"region":%d,"tax":%d,"price":%d}`, o.fields(), region, s.taxOf[region], price)
	})
	sc.corrected = []string{"priced_sink", "unmatched"}
	return sc
}

func windowsOfCorrections(random *rand.Rand) scenario {
	totals := map[window]int{}
	sc := newShop(random).freshRun(correctedOrders+correctedTotals, func(_ *scenario, o order, region, price int) {
		totals[window{key: region, start: floor(o.at, 5*time.Second)}] += price
	})
	sc.corrected = []string{"unmatched"}
	sc.identity = []string{"region", "window_start"}
	sc.want["totals"] = nil
	for w, total := range totals {
		sc.expect("totals", `{"region":%d,"window_start":%q,"window_end":%q,"total":%d}`,
			w.key, w.start.AppendRFC3339(nil), w.start.Add(5*time.Second).AppendRFC3339(nil), total)
	}
	return sc
}

// correctedOrder is a line of an output that has corrections.
type correctedOrder struct {
	ID       int  `json:"id"`
	Version  int  `json:"version"`
	Revision int  `json:"_revision"`
	Deleted  bool `json:"_deleted"`
	text     string
}

func (c *cluster) readCorrected(line string) correctedOrder {
	o := correctedOrder{text: revisionField.ReplaceAllString(line, "")}
	c.must(json.Unmarshal([]byte(line), &o))
	return o
}

// lastCorrections returns what a reader that upserts by id ends up with.
func (c *cluster) lastCorrections(results []string) (last, problems []string) {
	table := map[int]correctedOrder{}
	for _, line := range results {
		next := c.readCorrected(line)
		old, present := table[next.ID]
		switch {
		case next.Deleted && (!present || old.Version != next.Version):
			problems = append(problems, "there is nothing to delete for "+line)
		case present && old.Version == next.Version && next.Revision != old.Revision+1:
			problems = append(problems, fmt.Sprintf("revision %d is followed by %s", old.Revision, line))
		case present && old.text == next.text:
			problems = append(problems, "nothing has changed in "+line)
		case present && next.Version < old.Version:
			problems = append(problems, "a newer order has been replaced by "+line)
		}
		table[next.ID] = next
		if next.Deleted {
			delete(table, next.ID)
		}
	}
	for _, o := range table {
		last = append(last, o.text)
	}
	return last, problems
}
