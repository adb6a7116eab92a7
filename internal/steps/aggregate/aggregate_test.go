package aggregate

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// summarise passes every value through a stored summary of its own.
func summarise(fn string, values ...string) (string, error) {
	f := Named(fn, 0)
	a := Aggregate{Compute: config.Compute{Fn: fn}, Function: f, zone: time.UTC, share: decimal.New(5, 1)}
	var all Summary
	for i, value := range values {
		if f.skips([]byte(value)) {
			continue
		}
		operand, err := a.appendOperand([]byte{}, []byte(value), []byte(value))
		if err != nil {
			return "", err
		}
		var one Summary
		one.Add(f, time.UTC, event.Time(i), operand)
		all.Merge(f, time.UTC, one.AppendStored(f, nil))
	}
	return string(a.AppendResult(nil, &all, 0)), nil
}

func TestResults(t *testing.T) {
	for _, c := range []struct{ fn, values, want string }{
		{"count", "", "0"},
		{"sum", "", "0"},
		{"mean", "", "null"},
		{"min", "", "null"},
		{"sum", "0.1 0.2", "0.3"},
		{"sum", `"1.50" -1.505`, "-0.005"},
		{"sum", "9223372036854775807 1", "9223372036854775808"},
		{"sum", "1e30 1 -1E+30", "1"},
		{"sum", "0.5 -0.50", "0"},
		{"mean", "0.1 0.2", "0.15"},
		{"stddev", "7", "null"},
		{"stddev", "1000000000001 1000000000002 1000000000003", "1"},
		{"min", `"a" 10 9.5`, "9.5"},
		{"max", `"\u0062" "a"`, `"\u0062"`},
		{"max", `10 "pending" 9.5`, "10"},
		{"max", `"99.50" "100.25" 100`, `"100.25"`},
		{"min", `"10115" "01067" "9999"`, `"01067"`},
		{"max", `"2024-01-01T10:00:00+02:00" "2024-01-01T09:00:00Z" "never"`, `"2024-01-01T09:00:00Z"`},
		{"mean", `1 "NaN" null 2 "-Infinity"`, "1.5"},
		{"max", `"Infinity"`, "null"},
		{"mean", "0 0 1", "0.33333333333333333333"},
		{"mean", "9007199254740993 9007199254740994", "9007199254740993.5"},
		{"max", "1.0 1", "1.0"},
		{"first", "[1] 2", "[1]"},
		{"last", "1 {}", "{}"},
		{"sum", "true false true 0.5", "2.5"},
		{"mean", "true false", "0.5"},
		{"max", "false true", "1"},
		{"top", "1.0 1", "1.0"},
		{"top", "9007199254740992 9007199254740993", "9007199254740993"},
		{"bottom", `"100.25" "99.50" "n/a"`, `"99.50"`},
		{"bottom", "", "null"},
		{"percentile", "", "null"},
		{"percentile", "4 1 3 2", "2"},
		{"percentile", `-5 0 "NaN" 7`, "0"},
		{"percentile", "-0.00123 -7 1", "-0.00123"},
		{"percentile", "999.9", "1000"},
		{"percentile", `"1.5e25"`, "15000000000000000000000000"},
	} {
		if got, err := summarise(c.fn, strings.Fields(c.values)...); got != c.want {
			t.Errorf("%s of %s: got %s (%v), want %s", c.fn, c.values, got, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ fn, value, want string }{
		{"sum", `"ten"`, "needs numbers"},
		{"sum", `""`, "needs numbers"},
		{"mean", "{}", "an object"},
		{"percentile", `"ten"`, "needs numbers"},
		{"top", "[1]", "an array"},
		{"sum", "1e999999999", "too far"},
		{"min", "[1]", "an array"},
		{"max", `"01/02/2024"`, "day_first"},
	} {
		if _, err := summarise(c.fn, c.value); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %s: got %v, want %s", c.fn, c.value, err, c.want)
		}
	}
}

func FuzzSum(f *testing.F) {
	f.Add("-9223372036854775808", "-0.000000000000000001")
	f.Add("1e-500", "12.5e450")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !event.IsNumber([]byte(a)) || !event.IsNumber([]byte(b)) {
			return
		}
		text, err := summarise("sum", a, b)
		x, xOK := new(big.Rat).SetString(a)
		y, yOK := new(big.Rat).SetString(b)
		if err != nil || !xOK || !yOK {
			return
		}
		if got, ok := new(big.Rat).SetString(text); !ok || !json.Valid([]byte(text)) || got.Cmp(x.Add(x, y)) != 0 {
			t.Errorf("%s + %s gives %s", a, b, text)
		}
	})
}

func FuzzStoredSummary(f *testing.F) {
	f.Add([]byte{2, 3, 3, '1', '2', 4, 9})
	f.Fuzz(func(t *testing.T, stored []byte) {
		var s Summary
		if rest := s.Merge(Sum, time.UTC, stored); len(stored) > 0 && len(rest) >= len(stored) {
			t.Errorf("no progress in %x", stored)
		}
		if text := s.AppendJSON(Sum, nil); !json.Valid(text) {
			t.Errorf("%x gives %s", stored, text)
		}
	})
}

func TestStoredSumsKeepTheirForm(t *testing.T) {
	for stored, want := range map[string]string{
		"\x02\x04\xf5\x01":                 "-1.23",
		"\x02\x03\x15-9223372036854775809": "-922337203685477580.9",
	} {
		var s Summary
		s.Merge(Sum, time.UTC, []byte(stored))
		if got := s.AppendJSON(Sum, nil); string(got) != want || string(s.AppendStored(Sum, nil)) != stored {
			t.Errorf("%x gives %s, want %s, and is stored again as %x", stored, got, want, s.AppendStored(Sum, nil))
		}
	}
}
