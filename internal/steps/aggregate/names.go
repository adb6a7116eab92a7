package aggregate

import "example.com/garnish/internal/task/operator"

// ReadNames tells shapes of the names that the aggregates read.
func (s Set) ReadNames(shapes *operator.Shapes) {
	for i := range s {
		a := &s[i]
		shapes.Evaluate("compute."+a.Name+".where", a.where)
		if a.ReadsField() {
			shapes.Read("compute."+a.Name+".of", a.Of)
		}
	}
}
