package csv

import (
	"cmp"
	"maps"
	"slices"

	"example.com/garnish/internal/config"
)

// kind is how the cells of a column are read. Kinds are stored in positions.
type kind string

const (
	kindText    kind = "text"
	kindBoolean kind = "boolean"
	kindNumber  kind = "number" // plain numbers
	kindPoint   kind = "point"  // numbers such as 1,234.5
	kindComma   kind = "comma"  // numbers such as 1.234,5
	kindMarked  kind = "marked" // text such as 1,234; only positions up to version 2 have it

	// Nothing has shown what these columns hold, so each later cell speaks for itself.
	kindEmpty   kind = "empty"   // no cell was filled
	kindMissing kind = "missing" // there were only gaps such as NA
	kindWord    kind = "word"    // there was only one word, such as pending

	kindDayFirst   kind = "day_first" // times such as 31/01/2024
	kindMonthFirst kind = "month_first"
)

func (k kind) isNumeric() bool { return k == kindNumber || k == kindPoint || k == kindComma }

func numberKind(decimal string) kind {
	switch decimal {
	case ",":
		return kindComma
	case ".":
		return kindPoint
	}
	return kindNumber
}

// Types is what has been inferred of the columns of a source, by name. It only ever
// gains columns. Whether a column is text holds for all of the source's files. How
// numbers and dates are written holds only within a family; see Header.family.
type Types struct {
	Families map[string]familyTypes `json:"families,omitempty"`
	// Decimal is the setting under which they were inferred.
	Decimal string `json:"decimal,omitempty"`
	// BareNulls says that the source writes its nulls without quotes, so that
	// the same word in quotes is text.
	BareNulls bool `json:"bare_nulls,omitempty"`
	// Codes are the columns in which a cell such as 3.10 is text; see codes.go.
	Codes []string `json:"codes,omitempty"`

	// Shared stands in place of Families in a position of version 1.
	Shared map[string]kind `json:"kinds,omitempty"`
}

// familyTypes is what has been inferred from the files of one family.
type familyTypes struct {
	Kinds map[string]kind `json:"kinds"`
	// Comma says that their data has settled on the decimal comma.
	Comma bool `json:"comma,omitempty"`
	// Doubtful says that it has settled on neither mark, and that 1.250 may well be 1250.
	Doubtful bool `json:"doubtful,omitempty"`
}

// family is the same for files that one program may have written. Those that are
// separated differently are likely to differ in their decimal mark too.
func (h *Header) family() string {
	if h.Typed {
		return "sheet"
	}
	return string(rune(h.Delimiter))
}

// Resume takes over the types that were saved in a text with the header h, which is nil
// if it has none. It fits both to settings that may have been edited since.
func (t *Types) Resume(saved Types, h *Header, settings config.Source) error {
	if saved.Shared != nil && h != nil {
		saved.Families = map[string]familyTypes{h.family(): {Kinds: saved.Shared}}
	}
	if h != nil {
		before := slices.Clone(h.Names)
		if _, err := h.respell(settings); err != nil {
			return err
		}
		kinds := saved.Families[h.family()].Kinds
		for i, name := range before {
			if k := kinds[name]; k != "" {
				kinds[h.Names[i]] = k
			}
		}
	}
	if saved.Decimal != settings.Decimal && saved.Families != nil {
		saved.forgetMarks()
	}
	saved.Decimal = settings.Decimal
	t.adopt(saved)
	return nil
}

// forgetMarks has the columns with numbers inferred again. Those that were read as
// numbers go to a family that no file has, so that they do not become text.
func (t *Types) forgetMarks() {
	numbers := map[string]kind{}
	for _, inferred := range t.Families {
		for name, k := range inferred.Kinds {
			if k.isNumeric() {
				numbers[name] = kindNumber
			}
		}
		maps.DeleteFunc(inferred.Kinds, func(_ string, k kind) bool { return k.isNumeric() || k == kindMarked })
	}
	t.Families["earlier"] = familyTypes{Kinds: numbers}
}

// adopt takes over the judgements of columns that t does not know.
func (t *Types) adopt(other Types) {
	if len(other.Families) == 0 {
		return
	}
	if t.Families == nil {
		t.Families = map[string]familyTypes{}
		t.Decimal = other.Decimal
		t.BareNulls = other.BareNulls
	}
	inferred := slices.Collect(t.names)
	for _, name := range other.Codes {
		if !slices.Contains(inferred, name) {
			t.Codes = append(slices.Clip(t.Codes), name)
		}
	}
	for family, theirs := range other.Families {
		ours, known := t.Families[family]
		if !known {
			ours = familyTypes{Kinds: map[string]kind{}, Comma: theirs.Comma, Doubtful: theirs.Doubtful}
			t.Families[family] = ours
		}
		for name, k := range theirs.Kinds {
			ours.Kinds[name] = cmp.Or(ours.Kinds[name], k)
		}
	}
}

// names yields each column, once for every family that has it.
func (t *Types) names(yield func(string) bool) {
	for _, inferred := range t.Families {
		for name := range inferred.Kinds {
			if !yield(name) {
				return
			}
		}
	}
}

func (t *Types) cover(h *Header) bool {
	kinds := t.Families[h.family()].Kinds
	return !slices.ContainsFunc(h.Names, func(name string) bool { return kinds[name] == "" })
}

// across returns the first of kindText and kindNumber that some family
// has a column as, or "".
func (t *Types) across(name string) (common kind) {
	for _, inferred := range t.Families {
		k := inferred.Kinds[name]
		switch {
		case k == kindText:
			return k
		case k.isNumeric():
			common = kindNumber
		}
	}
	return common
}
