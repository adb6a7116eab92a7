package event

import (
	"bytes"
	"fmt"
	"slices"
)

// This file deals with two things that programs write and JSON has no meaning for.

// nonFiniteAt returns the word for no number that starts at i, or "".
func nonFiniteAt(text []byte, i int) string {
	for _, word := range [...]string{"NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(text[i:], []byte(word)) {
			return word
		}
	}
	return ""
}

// RepairNumbers returns a copy of text with null for each bare NaN, and with quotes around
// each Infinity, which Python writes so. It returns nil if there are none.
func RepairNumbers(text []byte) (repaired []byte) {
	copied := 0
	for i := 0; 0 <= i && i < len(text); {
		if text[i] == '"' {
			i, _ = scanString(text, i+1)
			continue
		}
		word := nonFiniteAt(text, i)
		if word == "" {
			i++
			continue
		}
		repaired = append(repaired, text[copied:i]...)
		if word == "NaN" {
			repaired = append(repaired, "null"...)
		} else {
			repaired = AppendString(repaired, word)
		}
		i += len(word)
		copied = i
	}
	if repaired == nil {
		return nil
	}
	return append(repaired, text[copied:]...)
}

// MayRepeat reports whether Load saw two values for a name in the layout. CheckNames tells for sure.
func (e *Event) MayRepeat() bool { return e.mayRepeat }

// CheckNames refuses a valid JSON object that has one name twice, with different values.
// It looks into nested objects too, but only so deep, since each level is a pass of its own.
func CheckNames(object []byte) error {
	const levels = 8
	return checkNames(object, levels)
}

func checkNames(object []byte, levels int) error {
	var seen [32]uint64 // a bit for the hash of each name
	alike := false
	for name, value := range Members(object) {
		hash := uint(0)
		for _, c := range Text(name) {
			hash = hash*131 + uint(c)
		}
		word := &seen[hash/64%uint(len(seen))]
		bit := uint64(1) << (hash % 64)
		alike = alike || *word&bit != 0
		*word |= bit
		if value[0] == '{' && levels > 1 {
			if err := checkNames(value, levels-1); err != nil {
				return err
			}
		}
	}
	if !alike {
		return nil
	}
	return findRepeat(object)
}

func findRepeat(object []byte) error {
	type member struct{ name, value []byte }
	var room [64]member
	members := room[:0]
	for name, value := range Members(object) {
		members = append(members, member{Text(name), value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	for i := 1; i < len(members); i++ {
		if a, b := members[i-1], members[i]; bytes.Equal(a.name, b.name) && !bytes.Equal(a.value, b.value) {
			return fmt.Errorf("the name %.60q is there twice, with different values; remove one, or set repeated_names: last to take the last", a.name)
		}
	}
	return nil
}
