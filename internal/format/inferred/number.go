package inferred

import (
	"bytes"
	"strconv"

	"example.com/garnish/internal/data/event"
)

// Precision is how many digits a decimal has, which is the most that readers take.
const Precision = 38

// roomyScales are preferred to the scale that the values need, so that later values fit too.
var roomyScales = []int{9, 18, 28}

// Digits describes the numbers of a field.
type Digits struct {
	// Whole and Places are the most digits that were needed before and after the point.
	Whole  int `json:"whole,omitempty"`
	Places int `json:"places,omitempty"`
	// Fractional says that one was written with a point or an exponent.
	Fractional bool `json:"fractional,omitempty"`
	// Large says that one was an integer of more than 64 bits.
	Large bool `json:"large,omitempty"`
	// Long says that one had digits that a double would lose.
	Long bool `json:"long,omitempty"`
}

func (d *Digits) observe(number []byte) {
	const safeInDouble, safeInInteger, safeExponent = 15, 18, 300
	var scratch [Precision]byte
	parsed := event.ParseScientific(scratch[:0], number)
	d.Whole = max(d.Whole, parsed.Point)
	d.Places = max(d.Places, len(parsed.Digits)-parsed.Point)
	if bytes.ContainsAny(number, ".eE") {
		d.Fractional = true
	} else if parsed.Point > safeInInteger {
		_, err := strconv.ParseInt(string(number), 10, 64)
		d.Large = d.Large || err != nil
	}
	isSafe := len(parsed.Digits) <= safeInDouble && max(parsed.Point, -parsed.Point) < safeExponent
	if !isSafe && !d.Long {
		_, exact := ParseDouble(number)
		d.Long = !exact
	}
}

// AreIntegers reports whether 64-bit integers hold the numbers.
func (d Digits) AreIntegers() bool { return !d.Fractional && !d.Large }

// Scale returns the places of a decimal that holds the numbers, if there is one.
func (d Digits) Scale() (scale int, ok bool) {
	for _, scale := range roomyScales {
		if d.Fractional && d.Places <= scale && d.Whole+scale <= Precision {
			return scale, true
		}
	}
	return d.Places, d.Whole+d.Places <= Precision
}

// ParseDouble returns the double for a valid JSON number, and whether it prints as the same number.
func ParseDouble(number []byte) (value float64, exact bool) {
	value, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return 0, false
	}
	var scratch [32]byte
	printed := strconv.AppendFloat(scratch[:0], value, 'e', -1, 64)
	return value, event.CompareNumbers(printed, number) == 0
}
