package report

import (
	"regexp"
	"slices"
)

// Keys are often card numbers or addresses, and logs are read by more people than
// the data is. So only a terminal and the report show them.

const mask = "***"

var (
	// quotedKey matches the ways in which messages quote the value of a key.
	quotedKey = regexp.MustCompile(`\b((?:for|of|with the) key |keys, such as )"(?:[^"\\]|\\.)*"`)
	// quotedPrivate matches any other value that looks like a card's number or an e-mail address.
	quotedPrivate = regexp.MustCompile(`"(?:(?:[3-6]\d|2[2-7])(?:[ -]?\d){11,17}|[^"\s@]+@[^"\s@]+\.[^"\s@]+)"`)
)

// Mask hides the keys, and the values that look private, which a message quotes.
func Mask(message string) string {
	message = quotedKey.ReplaceAllString(message, `$1"`+mask+`"`)
	return quotedPrivate.ReplaceAllString(message, `"`+mask+`"`)
}

// Masked returns a copy of a summary that shows no key.
func Masked(s *Summary) *Summary {
	masked := *s
	masked.Joins = slices.Clone(s.Joins)
	for i, join := range s.Joins {
		keys := slices.Clone(join.MissingKeys)
		for j := range keys {
			keys[j].Key = mask
		}
		masked.Joins[i].MissingKeys = keys
	}
	masked.RuleSets = slices.Clone(s.RuleSets)
	for i, set := range s.RuleSets {
		masked.RuleSets[i].Rules = slices.Clone(set.Rules)
	}
	RedactRules(&masked, Mask)
	return &masked
}
