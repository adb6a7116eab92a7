package csv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"example.com/garnish/internal/data/source"
)

// This file turns a survey's evidence into types, and refuses what is in doubt.

// marks is what all the columns of a family say about its decimal mark.
type marks struct {
	point    bool // it is a point, so a comma marks thousands
	comma    bool // it is a comma
	byColumn bool // it is a comma only in the columns that show one
	doubtful bool // it is not settled, and may well be a comma
}

// A comma between digits may also part a list. To make it a decimal one, it takes
// semicolons between the cells, thousands marks, or a column that is among those of a
// family that has settled on it. A program that parts cells by commas mostly writes
// points, so there a column speaks only for itself.
func marksOf(family string, columns map[string]*evidence, settledElsewhere map[string]bool) marks {
	point := false
	comma := false
	european := family == ";"
	for name, e := range columns {
		mark := e.mark()
		point, comma = point || mark == ".", comma || mark == ","
		european = european || mark == "," && (e.bothMarks || settledElsewhere[name])
	}
	switch {
	case comma && european && (point || family == ","):
		return marks{byColumn: true, doubtful: true}
	case comma && european:
		return marks{comma: true}
	case comma:
		return marks{doubtful: family != ","}
	case point:
		return marks{point: !european}
	}
	return marks{doubtful: european || len(settledElsewhere) > 0 && family != ","}
}

// of returns the decimal mark of one of the family's columns, or "".
func (m marks) of(e *evidence) string {
	switch {
	case m.point || e.mark() == ".":
		return "."
	case m.byColumn:
		return e.mark()
	}
	return ""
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
	for _, inferred := range known.Families {
		if inferred.Comma {
			for name := range inferred.Kinds {
				names[name] = true
			}
		}
	}
	return names
}

// inferFamilies infers the types of each family by itself.
func (s *Survey) inferFamilies(known *Types) Types {
	alone := Types{Families: map[string]familyTypes{}, Decimal: s.settings.Decimal, BareNulls: s.bareNulls}
	settled := s.commaColumns(known)
	for family, columns := range s.families {
		m := marksOf(family, columns, settled)
		inferred := familyTypes{Kinds: map[string]kind{}, Comma: m.comma || known.Families[family].Comma, Doubtful: m.doubtful}
		for name, e := range columns {
			inferred.Kinds[name] = e.kind(inferred.decimal(s.settings.Decimal))
			if inferred.Kinds[name] == kindNumber {
				inferred.Kinds[name] = numberKind(m.of(e))
			}
		}
		alone.Families[family] = inferred
	}
	return alone
}

// infer adds the columns that known lacks. They agree with its other families, and
// else with each other, on whether they are text.
func (s *Survey) infer(known *Types) (warnings []source.Warning, err error) {
	alone := s.inferFamilies(known)
	for _, name := range s.names {
		common := cmp.Or(known.across(name), alone.across(name))
		for _, family := range slices.Sorted(maps.Keys(s.families)) {
			e, inferred := s.families[family][name], alone.Families[family]
			if e == nil || known.Families[family].Kinds[name] != "" {
				continue
			}
			k := inferred.Kinds[name].agreeing(common, inferred.decimal(s.settings.Decimal))
			var warning source.Warning
			if e.dates != nil {
				k, warning, err = e.dates.infer(name, k)
				if err != nil {
					return nil, err
				}
			}
			if err := s.checkMarks(name, e, k, inferred.Doubtful); err != nil {
				return nil, err
			}
			warning = cmp.Or(warning, s.remark(name, e, k))
			if warning.Message != "" {
				warnings = append(warnings, warning)
			}
			inferred.Kinds[name] = k
			if s.mayHoldCodes(name) && !slices.Contains(alone.Codes, name) {
				alone.Codes = append(alone.Codes, name)
			}
		}
	}
	known.adopt(alone)
	return warnings, nil
}

func (j familyTypes) decimal(setting string) string {
	if setting == "" && j.Comma {
		return ","
	}
	return setting
}

// agreeing returns a column's kind in one family, given what it is across all.
func (k kind) agreeing(common kind, decimal string) kind {
	switch {
	case common == kindText:
		return kindText
	case common == "" || k.isNumeric():
		return k
	}
	return numberKind(decimal)
}

// remark returns the zero warning unless a column's kind may come as a surprise.
func (s *Survey) remark(name string, e *evidence, k kind) source.Warning {
	switch {
	case k == kindComma && s.settings.Decimal == "" && e.withComma.text != "":
		return source.Warning{Topic: "decimal commas in " + e.withComma.origin, Message: fmt.Sprintf(
			"%s: numbers such as %q in column %q are read with a decimal comma; set decimal to say so, or otherwise", e.withComma.origin, e.withComma.text, name)}
	case !k.isNumeric() && e.priced.text != "" && e.declared == "" && s.uses(name):
		return source.Warning{Topic: "type of " + name, Message: fmt.Sprintf(
			"%s: column %q is text, since cells such as %.60q have a currency sign; set its type to number under types to drop the sign", e.priced.origin, name, e.priced.text)}
	}
	return source.Warning{}
}

func (s *Survey) uses(name string) bool { return slices.Contains(usedNames(s.settings), name) }

// checkMarks refuses a column whose numbers depend on a decimal mark that nothing
// settles. 1,250 can stay as it was typed if the pipeline does not use it. 1.250 cannot,
// since JSON has a reading of its own for that.
func (s *Survey) checkMarks(name string, e *evidence, k kind, doubtful bool) error {
	if k != kindNumber || e.declared != "" && e.declared != kindNumber {
		return nil
	}
	switch {
	case doubtful && e.pointed.text != "":
		return fmt.Errorf("%s: %w", e.pointed.origin, markError(e.pointed.text, name))
	case e.withComma.text != "" && e.onlyPoint == 0 && (e.declared == kindNumber || s.uses(name)):
		return fmt.Errorf("%s: %w", e.withComma.origin, markError(e.withComma.text, name))
	}
	return nil
}

func markError(cell, column string) error {
	return fmt.Errorf(`%.60q in column %q can be read in two ways, and nothing in the file settles its decimal mark; set decimal to "." or ",", or types to keep it text`,
		cell, column)
}
