package columns

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// This file sorts the cells that are not numbers.

var (
	// alwaysMissing mean "no value" wherever they stand.
	alwaysMissing = strings.Fields(`n/a NaN NaT null (null) <NA> \N #N/A #DIV/0! #VALUE! #REF! #NUM! #NAME? #NULL! #SPILL! #CALC!`)
	// missingAmongValues do so among numbers or booleans. Elsewhere NA may be Namibia.
	missingAmongValues = strings.Fields(`- -- --- – — ? . .. na n.a. n.a n/d -nan none nil undefined #NA #DIV/0 #ERROR! #NV #WERT!`)
)

// IsMissing reports whether text, in a column of numbers or booleans, stands for no value.
func IsMissing(text []byte) bool {
	return len(text) == 0 || IsAmongFolded(text, alwaysMissing) || IsAmongFolded(text, missingAmongValues)
}

// IsAlwaysMissing reports whether text stands for no value in a column of any type.
func IsAlwaysMissing(text []byte) bool { return IsAmongFolded(text, alwaysMissing) }

// IsAmongFolded reports whether text is one of words, in upper or lower case.
func IsAmongFolded(text []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return len(word) == len(text) && strings.EqualFold(word, string(text))
	})
}

var truthWords = []string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"}

// IsTrueOrFalse reports whether text shows by itself that it is a boolean.
func IsTrueOrFalse(text []byte) bool { return IsAmongFolded(text, truthWords[:2]) }

// BooleanOf returns the JSON for the usual spellings of a truth value, or "".
func BooleanOf(text []byte) string {
	text = bytes.TrimSpace(text)
	for i := range truthWords {
		if IsAmongFolded(text, truthWords[i:i+1]) {
			return truthWords[i%2]
		}
	}
	return ""
}

// IsCode reports whether text, which is not a number, is like A17, 14b, SW1A 1AA or
// 1.2.3. Those suggest that the digits in its column are names too, which a remark
// such as "about 5" or a quantity such as 12kg or $5 does not.
func IsCode(text []byte) bool {
	isForeign := func(c rune) bool {
		return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(" -_/.,:", c)
	}
	if !bytes.ContainsAny(text, "0123456789") || bytes.ContainsFunc(text, isForeign) {
		return false
	}
	figure := bytes.TrimFunc(text, unicode.IsLetter)
	if NotationOf(bytes.TrimSpace(figure)) == NotNumber {
		return true
	}
	if len(bytes.TrimSpace(figure)) < len(figure) {
		return false // the letters are a word of their own
	}
	hasUnit := len(text) > len(figure)+1 || bytes.ContainsAny(figure, ".,")
	return !bytes.HasPrefix(text, figure) || !hasUnit
}
