package aggregate

import (
	"math/rand/v2"
	"testing"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

func TestAddColumnAgreesWithAdd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		f := []Function{Count, Sum, Mean, Stddev}[random.IntN(4)]
		scales := [][]int{{2}, {0, 1, 2}, {63, 64, 200}}[random.IntN(3)]
		var one, all Summary
		var data []byte
		rows := make([]Row, random.IntN(MaxRows+1))
		for i := range rows {
			var operand []byte
			if random.IntN(8) > 0 {
				d := decimal.New(int64(random.Uint64())>>random.IntN(64), scales[random.IntN(len(scales))])
				operand = appendDecimal(nil, d)
			}
			one.Add(f, time.UTC, 0, operand)
			rows[i].From = len(data)
			if operand != nil || random.IntN(2) == 0 { // a null may be left off
				data = wire.AppendField(data, operand)
			}
			rows[i].To = len(data)
		}
		all.AddColumn(f, time.UTC, data, rows)
		if got, want := all.AppendJSON(f, nil), one.AppendJSON(f, nil); string(got) != string(want) {
			t.Fatalf("function %d of %x is %s, want %s", f, data, got, want)
		}
		for _, row := range rows {
			if row.From != row.To {
				t.Fatalf("function %d of %x leaves %+v", f, data, row)
			}
		}
	}
}

func TestAColumnChoosesWhatAddDoes(t *testing.T) {
	operands := []string{"1", "1.0", "1.00", "10e-1", "2.50", "-2.50", "-0.00", "0.00", "10.25", "9.75", "12345678901234567890.5", `"3"`, `"x"`}
	random := rand.New(rand.NewPCG(2, 1))
	for range 2000 {
		f := []Function{Min, Max}[random.IntN(2)]
		from := random.IntN(len(operands))
		some := operands[from : from+1+random.IntN(len(operands)-from)]
		var one, all Summary
		var data []byte
		rows := make([]Row, random.IntN(12))
		for i := range rows {
			var operand []byte
			if random.IntN(8) > 0 {
				operand = []byte(some[random.IntN(len(some))])
			}
			rows[i] = Row{At: event.Time(random.IntN(3)), From: len(data)}
			one.Add(f, time.UTC, rows[i].At, operand)
			data = wire.AppendField(data, operand)
			rows[i].To = len(data)
		}
		all.AddColumn(f, time.UTC, data, rows)
		if got, want := all.AppendStored(f, nil), one.AppendStored(f, nil); string(got) != string(want) {
			t.Fatalf("function %d of %q is %q, want %q", f, data, got, want)
		}
	}
}
