package spec

// Pair joins the events of two inputs.
type Pair struct{ Keeping }

func (*Pair) identity() []string            { return nil }
func (*Pair) hasState(*checker) bool        { return true }
func (*Pair) check(*checker, string, *Step) {}
