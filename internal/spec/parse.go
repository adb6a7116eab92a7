package spec

// Patterns takes a text apart with the patterns in a table.
type Patterns struct{}

func (*Patterns) identity() []string            { return nil }
func (*Patterns) hasState(*checker) bool        { return false }
func (*Patterns) check(*checker, string, *Step) {}
