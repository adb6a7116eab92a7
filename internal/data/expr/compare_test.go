package expr

import (
	"fmt"
	"strings"
	"testing"
)

const spellings = `{"zip":10115,"code":"007","amount":"9000.00","paid":"2024-03-01T00:30:00+02:00","due":"2024-02-29 23:00",` +
	`"us":"03/01/2024","word":"pending","flag":true}`

func TestValuesCompareByWhatTheySpell(t *testing.T) {
	for _, text := range []string{
		`zip == '10115'`, `zip in ['10115']`, `'10115' in [zip]`, `amount in [9000]`, `amount in 1..9000`, `amount > 1000`, `amount < "10000"`,
		`code != 7`, `code != "7"`, `code not in [7]`, `code < "10"`, `"3.1" != "3.10"`, `amount != "9000"`, `flag == "True"`, `flag == 1`, `flag != 2`,
		`paid < due`, `paid == "2024-02-29T22:30:00Z"`, `paid in ["x", "29 Feb 2024 22:30"]`, `date(paid) in ["2024-02-29 22:30"]`,
		`due < "2024-03"`, `due > "2024"`, `us != "04/01/2024"`, `word != due`, `word > "10115"`, `"1.2.3" > "1.2"`, `0.10000000000000001 > 0.1`,
	} {
		checkValues(t, spellings, map[string]string{text: "true"})
	}
	checkValues(t, spellings, map[string]string{
		`[max("99.50", "100.25"), min(amount, zip), max(paid, due)]`:         `["100.25","9000.00","2024-02-29 23:00"]`,
		`sort(["b", "10", due, "9", paid, code, "1a"])`:                      `["007","9","10","2024-03-01T00:30:00+02:00","2024-02-29 23:00","1a","b"]`,
		`uniq([7, "7", 7.0, code, due, "2024-02-29T23:00:00Z"])`:             `[7,"007","2024-02-29 23:00"]`,
		`keys(groupBy([7.0, "7", 7, code, due, "2024-02-29T23:00:00Z"], #))`: `["7","007","2024-02-29 23:00"]`,
	})
}

func TestWhatCannotBeSettledFails(t *testing.T) {
	checkErrors(t, spellings, map[string]string{
		`code > 5`: "not a plain number", `word > 5`: "not a plain number", `due > "1718100000"`: "cannot order", `word > due`: "cannot order", `max(word, amount)`: "cannot order",
		`us > "12/31/2023"`: "day_first", `"3/1/24" < us`: "day_first", `us == due`: "day_first", `us == _time`: "day_first",
		`us in ["2024-03-01"]`: "day_first", `sort([us, us])`: "day_first",
		`amount + "1000"`: "number(a) + number(b)", `"1,000.50" > amount`: "not a plain number", `"9:30 PM" > "10:00 AM"`: "time of day",
	})
}

func TestAConstantListAgreesWithEquality(t *testing.T) {
	values := strings.Fields(`null true "TRUE" 0 -0.0 "0" 7 7.0 "7" "7.0" "07" "a" "\u0061" "NaN" [7] 9007199254740993 "9007199254740992"
		"1970-01-01" "1970-01-01T01:00+01:00" "01/01/1970"`)
	for _, x := range values {
		for _, a := range values {
			for _, b := range values {
				record := `{"x":` + x + `}`
				want, wantErr := evaluate(t, fmt.Sprintf("x == %s or x == %s", a, b), record)
				got, err := evaluate(t, fmt.Sprintf("x in [%s, %s]", a, b), record)
				if got != want || (err == nil) != (wantErr == nil) {
					t.Errorf("%s in [%s, %s] = %s, %v; want %s, %v", x, a, b, got, err, want, wantErr)
				}
			}
		}
	}
}
