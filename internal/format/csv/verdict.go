package csv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/source"
)

// This file turns a survey's evidence into types, and says what is in doubt.

// marks is what all the columns of a family say about its decimal mark.
type marks struct {
	comma    bool // it is a comma
	byColumn bool // it is a comma only in the columns that hold no numbers otherwise
	doubtful bool // it is not settled, and may well be a comma
}

// A comma between digits may also part a list. To make it a decimal one, it takes
// semicolons between the cells, thousands marks, or a column that is among those of a
// family that has settled on it. A program that parts cells by commas mostly writes
// points, so there a column speaks only for itself.
func marksOf(family string, columns map[string]*evidence, settledElsewhere map[string]bool) marks {
	point, comma, european := false, false, family == ";"
	for name, e := range columns {
		point, comma = point || e.needsPoint(), comma || e.needsComma()
		european = european || e.needsComma() && (e.hasPoint || settledElsewhere[name])
	}
	if comma && european && !point {
		return marks{comma: family != ",", byColumn: family == ",", doubtful: family == ","}
	}
	return marks{doubtful: comma || !point && (european || len(settledElsewhere) > 0)}
}

// commaColumns returns the columns of the families that have settled on the decimal comma by themselves.
func (s *Survey) commaColumns(known *Types) map[string]bool {
	names := map[string]bool{}
	for family, columns := range s.families {
		if marksOf(family, columns, nil).comma {
			for name := range columns {
				names[name] = true
			}
		}
	}
	for _, judged := range known.Families {
		if judged.Comma {
			for name := range judged.Kinds {
				names[name] = true
			}
		}
	}
	return names
}

// judge adds the columns that known lacks. They agree with its other families, and
// else with each other, on whether they are text.
func (s *Survey) judge(known *Types) (warnings []source.Warning, err error) {
	alone := Types{Families: map[string]judgement{}, Decimal: s.settings.Decimal, BareNulls: s.bareNulls}
	doubtful, settled := map[string]bool{}, s.commaColumns(known)
	for family, columns := range s.families {
		m := marksOf(family, columns, settled)
		judged := judgement{Kinds: map[string]kind{}, Comma: m.comma || known.Families[family].Comma}
		for name, e := range columns {
			decimal := judged.decimal(s.settings.Decimal)
			if m.byColumn && e.needsComma() {
				decimal = cmp.Or(decimal, ",")
			}
			judged.Kinds[name] = e.kind(decimal)
		}
		alone.Families[family], doubtful[family] = judged, m.doubtful
	}
	for _, name := range s.names {
		common := cmp.Or(known.across(name), alone.across(name))
		for _, family := range slices.Sorted(maps.Keys(s.families)) {
			e, judged := s.families[family][name], alone.Families[family]
			if e == nil || known.Families[family].Kinds[name] != "" {
				continue
			}
			k := judged.Kinds[name].agreeing(common, judged.decimal(s.settings.Decimal))
			var warning source.Warning
			if e.dates != nil {
				if k, warning, err = e.dates.judge(name, k); err != nil {
					return nil, err
				}
			}
			if warning = cmp.Or(warning, s.doubt(name, e, k, doubtful[family])); warning.Message != "" {
				warnings = append(warnings, warning)
			}
			judged.Kinds[name] = k
		}
	}
	known.adopt(alone)
	return warnings, nil
}

func (j judgement) decimal(setting string) string {
	if setting == "" && j.Comma {
		return ","
	}
	return setting
}

// agreeing returns a column's kind in one family, given what it is across all.
func (k kind) agreeing(common kind, decimal string) kind {
	switch {
	case common == kindText, k == kindText && common == kindMarked, k == kindMissing && common == "":
		return kindText
	case common == kindMarked:
		return kindMarked
	case common == "" || k.isNumeric():
		return k
	case decimal == ",":
		return kindComma
	case decimal == ".":
		return kindPoint
	}
	return kindNumber
}

// doubt returns the zero warning if a column of the kind k is surely read as was meant.
func (s *Survey) doubt(name string, e *evidence, k kind, marksDoubtful bool) source.Warning {
	warn := func(topic string, cell sighting, format string) source.Warning {
		return source.Warning{Topic: topic, Message: cell.origin + ": " + fmt.Sprintf(format, name, cell.text)}
	}
	mostlyNumbers := k == kindText && e.declared == "" && !e.isClosed() && e.numbers > e.strays
	switch {
	case mostlyNumbers && e.untidy.text != "":
		return warn("type of "+name, e.untidy, `column %q is read as text, because %.60q is not a plain number; set types to number to read it as one, or to text`)
	case mostlyNumbers && (e.strays > 0 || e.gaps):
		return warn("type of "+name, e.example, `column %q has numbers, but is read as text because of cells such as %.60q; set types, nulls or header_line to say what it holds`)
	case mostlyNumbers && e.isText():
		return warn("marks in "+name, e.example, `column %q is read as text, because numbers such as %.60q have another decimal mark than the rest; mend them, or set types to keep it text`)
	case s.settings.Decimal != "" || e.declared == kindText:
	case k == kindMarked && e.notPlain:
		return warn("marks in "+name, e.example, `column %q is read as text, because %q is not a plain number; set decimal to "." or "," to read it as one, or types to keep it text`)
	case k == kindComma && e.notPlain:
		return warn("decimal commas in "+e.example.origin, e.example, `numbers such as %[2]q in column %[1]q are read with a decimal comma; set decimal to say so, or otherwise`)
	case k == kindNumber && marksDoubtful && e.hasPoint && !e.notComma:
		return warn("marks in "+name, e.pointed, `numbers such as %[2]q in column %[1]q are read with a decimal point, but it could mark thousands; set decimal to "." or "," to say which`)
	}
	return source.Warning{}
}
