package plan

import (
	"slices"

	"example.com/garnish/internal/config"
)

// keyFields returns the fields that steps tell events apart by, or look up exactly.
func keyFields(steps []config.Step) (fields []string) {
	for _, s := range steps {
		fields = append(fields, kindOf(&s).keys(&s)...)
	}
	return fields
}

func joinKeys(s *config.Step) []string {
	if s.Join.Match != "exact" {
		return nil
	}
	fields := slices.Clone(s.Join.Key)
	for _, alternate := range s.Join.Or {
		fields = append(fields, alternate.Key...)
	}
	return fields
}

func featuresKeys(s *config.Step) []string {
	return slices.Concat(s.Features.Key, s.Features.ID, distinctFields(s.Features.Compute))
}

func distinctFields(computes []config.Compute) (fields []string) {
	for _, c := range computes {
		if (c.Fn == "distinct" || c.Fn == "approx_distinct") && c.Of != config.WholeEvent {
			fields = append(fields, c.Of)
		}
	}
	return fields
}

// keyColumns returns those by which a table's rows are told apart or found. The
// bounds of a range are amounts, and so are left out.
func keyColumns(t *config.Table, steps []config.Step) []string {
	columns := slices.Clone(t.Key)
	bounds := []string(nil)
	for _, s := range steps {
		if s.Join == nil || s.Join.Table != t.Name {
			continue
		}
		for _, way := range append([]config.Alternate{{Column: s.Join.Column}}, s.Join.Or...) {
			switch {
			case s.Join.Match != "range":
				columns = append(columns, way.Column...)
			case len(way.Column) == 0:
				bounds = append(bounds, t.Key...)
			default:
				bounds = append(bounds, way.Column...)
			}
		}
	}
	return slices.DeleteFunc(columns, func(column string) bool { return slices.Contains(bounds, column) })
}
