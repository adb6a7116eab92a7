package csv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
)

// This file interprets the settings that apply to delimited text.

// CheckSettings refuses settings that mean nothing.
func CheckSettings(settings config.Source) error {
	if d := settings.Decimal; d != "" && d != "." && d != "," {
		return fmt.Errorf(`decimal must be "." or ",", not %q`, d)
	}
	for _, name := range append(slices.Sorted(maps.Values(settings.Types.Columns)), settings.Types.All) {
		if k := kind(name); k != "" && k != kindText && k != kindNumber && k != kindBoolean {
			return fmt.Errorf("a type must be text, number or boolean, not %q", name)
		}
	}
	return nil
}

// Delimiter returns the byte that a delimiter setting names.
func Delimiter(setting string) (byte, error) {
	switch {
	case setting == "tab" || setting == `\t`:
		return '\t', nil
	case len(setting) == 1 && !strings.ContainsAny(setting, "\"\r\n\x00"):
		return setting[0], nil
	}
	return 0, fmt.Errorf("delimiter must be tab or one ASCII character other than a quote, not %q", setting)
}

func quotingOf(settings config.Source) quoting {
	if settings.Quoting == "double" {
		return doubledQuotes
	}
	return quoting(settings.Quoting)
}

func declaredType(settings config.Source, name string) kind {
	return kind(cmp.Or(settings.Types.Columns[name], settings.Types.All))
}

func checkDeclared(settings config.Source, names []string) error {
	for _, name := range slices.Sorted(maps.Keys(settings.Types.Columns)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("types names the column %q, but the columns are %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}
