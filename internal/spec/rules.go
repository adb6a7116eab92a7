package spec

// Rules applies the rules in a table.
type Rules struct{}

func (*Rules) identity() []string            { return nil }
func (*Rules) hasState(*checker) bool        { return false }
func (*Rules) check(*checker, string, *Step) {}
