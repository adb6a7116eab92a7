package spec

// Window replaces events by an aggregate for each window.
type Window struct{ Keeping }

func (*Window) identity() []string            { return nil }
func (*Window) hasState(*checker) bool        { return true }
func (*Window) check(*checker, string, *Step) {}
