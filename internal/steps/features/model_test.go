package features_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// row is an event or a row of history. Its time is in seconds.
type row struct {
	ID     int    `json:"id"`
	Time   int    `json:"ts"`
	Key    string `json:"key"`
	Amount any    `json:"amount"` // a json.Number or nil
	Shop   any    `json:"shop"`   // a string or nil
	Big    bool   `json:"big"`
	Reset  bool   `json:"reset"`
	Poison bool   `json:"poison"` // fails after the step

	Change event.Change `json:"change"`
}

type compute struct {
	fn, of      string
	over, delay int
	onlyBig     bool

	by                           string
	n, percent, halfLife, events int
	excludesCurrent              bool
}

// tolerance returns by what share of its scale an answer may be off.
func (c compute) tolerance() float64 {
	switch {
	case c.fn == "percentile":
		return 0.005
	case c.halfLife > 0:
		return 1e-12
	case c.fn == "stddev": // the variance is rounded twice
		return 1e-15
	}
	return 0
}

func (c compute) String() string {
	text := "fn: " + c.fn
	if c.of != "" {
		text += ", of: " + c.of
	}
	if c.over > 0 {
		text += fmt.Sprintf(", over: %ds", c.over)
	}
	if c.delay > 0 {
		text += fmt.Sprintf(", delay: %ds", c.delay)
	}
	if c.onlyBig {
		text += ", where: big"
	}
	if c.by != "" {
		text += ", by: " + c.by
	}
	if c.n > 0 {
		text += fmt.Sprintf(", n: %d", c.n)
	}
	if c.fn == "percentile" {
		text += fmt.Sprintf(", p: %v", float64(c.percent)/100)
	}
	if c.halfLife > 0 {
		text += fmt.Sprintf(", half_life: %ds", c.halfLife)
	}
	if c.events > 0 {
		text += fmt.Sprintf(", last_events: %d", c.events)
	}
	if c.excludesCurrent {
		text += ", exclude_current: true"
	}
	return "{" + text + "}"
}

// model keeps every event, and goes through all of them for each answer.
type model struct {
	resets bool
	ttl    int
	seen   map[string][]row // by time and then arrival
}

// upTo returns the key's rows up to and including r, or nil if that is none of them.
func (m *model) upTo(r row) []row {
	rows := m.seen[r.Key]
	if at := slices.IndexFunc(rows, func(other row) bool { return other.ID == r.ID }); at >= 0 {
		return rows[:at+1]
	}
	return nil
}

func (m *model) remove(r row) {
	m.seen[r.Key] = slices.DeleteFunc(m.seen[r.Key], func(other row) bool { return other.ID == r.ID })
}

// add returns the key's rows up to and including r, which counts once.
func (m *model) add(r row) []row {
	if rows := m.upTo(r); rows != nil {
		return rows
	}
	rows := m.seen[r.Key]
	at := len(rows)
	for at > 0 && rows[at-1].Time > r.Time {
		at--
	}
	m.seen[r.Key] = slices.Insert(rows, at, r)
	return m.seen[r.Key][:at+1]
}

func (r row) field(name string) any {
	switch name {
	case "amount":
		return r.Amount
	case "shop":
		return r.Shop
	case "id":
		return r.ID
	}
	return true
}

// window returns the rows that count for the last of some, and when it ends.
func (m *model) window(c compute, rows []row) (in []row, end int) {
	end = rows[len(rows)-1].Time - c.delay
	for i, r := range rows {
		excluded := c.excludesCurrent && i == len(rows)-1
		if m.resets && r.Reset && !excluded || m.ttl > 0 && i > 0 && r.Time-rows[i-1].Time >= m.ttl {
			in = nil
		}
		if !excluded && r.Time <= end && (c.over == 0 || r.Time > end-c.over) {
			in = append(in, r)
		}
	}
	if c.events > 0 {
		in = in[max(len(in)-c.events, 0):]
	}
	return slices.DeleteFunc(in, func(r row) bool { return r.field(c.of) == nil || r.field(c.by) == nil || c.onlyBig && !r.Big }), end
}

// answer also returns what an error is measured against, if the answer need not be exact.
func (m *model) answer(c compute, rows []row) (answer any, scale float64) {
	in, end := m.window(c, rows)
	var values []any
	for _, r := range in {
		values = append(values, r.field(c.of))
	}
	switch {
	case c.halfLife > 0:
		return weigh(c, in, end)
	case c.fn == "approx_distinct": // they are few
		return apply("distinct", values), 0
	case len(values) > 0 && (c.fn == "top" || c.fn == "bottom"):
		return best(c, in), 0
	case len(values) > 0 && c.fn == "percentile":
		slices.SortFunc(values, func(a, b any) int { return cmp.Compare(approximate(a), approximate(b)) })
		value := approximate(values[max((c.percent*len(values)+99)/100-1, 0)])
		return value, math.Abs(value)
	}
	answer = apply(c.fn, values)
	scale, _ = answer.(float64)
	return answer, scale
}

func best(c compute, rows []row) any {
	var values []any
	for range min(max(c.n, 1), len(rows)) {
		chosen := 0
		for i, r := range rows {
			order := compareValues(r.field(cmp.Or(c.by, c.of)), rows[chosen].field(cmp.Or(c.by, c.of)))
			if order > 0 && c.fn == "top" || order < 0 && c.fn == "bottom" {
				chosen = i
			}
		}
		values = append(values, rows[chosen].field(c.of))
		rows = slices.Delete(rows, chosen, chosen+1)
	}
	if c.n == 0 {
		return values[0]
	}
	return values
}

func weigh(c compute, rows []row, end int) (answer any, scale float64) {
	if c.fn == "mean" && len(rows) == 0 {
		return nil, 0
	}
	if c.fn == "mean" {
		end = rows[len(rows)-1].Time // it makes no difference, but keeps the weights from vanishing
	}
	var sum, weights float64
	for _, r := range rows {
		weight := math.Exp2(float64(r.Time-end) / float64(c.halfLife))
		value := 1.0
		if c.fn != "count" {
			value = approximate(r.Amount)
		}
		weights += weight
		sum += weight * value
		scale += weight * math.Abs(value)
	}
	if c.fn == "mean" {
		return sum / weights, scale / weights
	}
	return sum, scale
}

func approximate(value any) float64 {
	f, _ := strconv.ParseFloat(string(value.(json.Number)), 64)
	return f
}

func exact(value any) *big.Rat {
	n, _ := new(big.Rat).SetString(fmt.Sprint(value))
	return n
}

func compareValues(a, b any) int {
	if text, ok := a.(string); ok {
		return strings.Compare(text, fmt.Sprint(b))
	}
	if order := cmp.Compare(approximate(a), approximate(b)); order != 0 {
		return order
	}
	return exact(a).Cmp(exact(b))
}

func apply(fn string, values []any) any {
	sum, count := new(big.Rat), big.NewRat(int64(len(values)), 1)
	if fn == "sum" || fn == "mean" || fn == "stddev" {
		for _, value := range values {
			sum.Add(sum, exact(value))
		}
	}
	switch {
	case fn == "count":
		return len(values)
	case fn == "distinct":
		return len(slices.CompactFunc(slices.SortedFunc(slices.Values(values), compareValues), func(a, b any) bool { return a == b }))
	case fn == "sum":
		return json.Number(strings.TrimSuffix(strings.TrimRight(sum.FloatString(20), "0"), "."))
	case len(values) == 0 || fn == "stddev" && len(values) == 1:
		return nil
	case fn == "min":
		return slices.MinFunc(values, compareValues)
	case fn == "max":
		return slices.MaxFunc(values, compareValues)
	case fn == "first":
		return values[0]
	case fn == "last":
		return values[len(values)-1]
	case fn == "list":
		return values
	}
	if fn == "mean" {
		total, _ := decimal.Parse([]byte(sum.FloatString(20)))
		return json.Number(total.Quo(decimal.New(int64(len(values)), 0)).Append(nil))
	}
	mean, squares := sum.Quo(sum, count), new(big.Rat)
	for _, value := range values {
		away := new(big.Rat).Sub(exact(value), mean)
		squares.Add(squares, away.Mul(away, away))
	}
	variance, _ := squares.Quo(squares, big.NewRat(int64(len(values)-1), 1)).Float64()
	return math.Sqrt(variance)
}
