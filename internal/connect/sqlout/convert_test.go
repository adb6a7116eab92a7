package sqlout

import (
	"encoding/json"
	"math/big"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
)

// A number is taken if and only if it has few enough places, and is then the same number.
func FuzzExactNumbers(f *testing.F) {
	for _, number := range []string{"0", "-0.0", "1.50", "125e-2", "1e3", "-0.001", "12.345e1", "5e-3"} {
		f.Add(number, uint8(2))
	}
	f.Fuzz(func(t *testing.T, number string, places uint8) {
		_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
		if !event.IsNumber([]byte(number)) || len(exponent) > 2 || len(number) > 100 {
			return
		}
		want, _ := new(big.Rat).SetString(number)
		needed, _ := want.FloatPrec()
		v, _, err := (&valueType{class: classExact, places: int(places)}).convert([]byte(number), nil)
		if (err == nil) != (needed <= int(places)) {
			t.Fatalf("%s in %d places: %v", number, places, err)
		}
		if got, ok := new(big.Rat).SetString(string(v.text)); err == nil && (!ok || got.Cmp(want) != 0) {
			t.Fatalf("%s became %s", number, v.text)
		}
	})
}

// Any value is converted or refused by any type, and only null gives NULL.
func FuzzConvert(f *testing.F) {
	for _, value := range []string{`""`, `"a\n"`, `[[1,null],["{"]]`, `{"a":1}`, `"2024-01-01 10:00:00.5"`, "true", "1e400", "null"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !json.Valid([]byte(value)) || strings.TrimSpace(value) != value {
			return
		}
		for _, name := range []string{"int8", "numeric", "float4", "varchar", "date", "timestamp", "time", "json", "bytea", "uuid"} {
			element := postgresType(name, -1)
			for _, to := range []valueType{element, {class: classArray, element: &element}, sqliteType(name)} {
				if v, _, err := to.convert([]byte(value), nil); err == nil && v.isNull() != (value == "null") {
					t.Fatalf("%s as %s is %+v", value, name, v)
				}
			}
		}
	})
}

func TestTableNames(t *testing.T) {
	for text, want := range map[string]tableName{
		"t": {"", "t"}, "s.t": {"s", "t"}, `"a.b"`: {"", "a.b"}, `"a.b"."c""d"`: {"a.b", `c"d`}, `my table`: {"", "my table"},
		"a.b.c": {}, ".t": {}, "t.": {}, "Garnish_Ledger": {}, strings.Repeat("x", 64): {},
	} {
		got, err := parseTableName(text, postgresDialect)
		if (err != nil) != (want == tableName{}) || err == nil && got != want {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}

func TestAliasesNeverChange(t *testing.T) {
	if got := aliasOf("a"); got != "a_e8b7be43" {
		t.Error(got)
	}
}
