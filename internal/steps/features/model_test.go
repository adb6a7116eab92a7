package features_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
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

func (m *model) answer(c compute, rows []row) any {
	var values []any
	end := rows[len(rows)-1].Time - c.delay
	for i, r := range rows {
		if m.resets && r.Reset || m.ttl > 0 && i > 0 && r.Time-rows[i-1].Time >= m.ttl {
			values = nil
		}
		value := map[string]any{"": true, "amount": r.Amount, "shop": r.Shop}[c.of]
		if value != nil && r.Time <= end && (c.over == 0 || r.Time > end-c.over) && (r.Big || !c.onlyBig) {
			values = append(values, value)
		}
	}
	return apply(c.fn, values)
}

func exact(value any) *big.Rat {
	n, _ := new(big.Rat).SetString(fmt.Sprint(value))
	return n
}

func compareValues(a, b any) int {
	if text, ok := a.(string); ok {
		return strings.Compare(text, fmt.Sprint(b))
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
