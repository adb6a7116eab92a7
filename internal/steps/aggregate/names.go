package aggregate

import "example.com/garnish/internal/format/shape/scope"

// ReadNames tells shapes of the names that the aggregates read.
func (s Set) ReadNames(shapes *scope.Scope) {
	for i := range s {
		a := &s[i]
		shapes.Evaluate("compute."+a.Name+".where", a.where)
		if a.of.path != nil {
			shapes.Read("compute."+a.Name+".of", a.Of)
		}
		if a.by.path != nil {
			shapes.Read("compute."+a.Name+".by", a.By)
		}
	}
}
