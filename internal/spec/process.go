package spec

// Process runs a step that is written in Go.
type Process struct{ Keeping }

func (*Process) identity() []string            { return nil }
func (*Process) hasState(*checker) bool        { return true }
func (*Process) check(*checker, string, *Step) {}
