package spec

// Hold parks a key's events while a table has a row for it.
type Hold struct{ Keeping }

func (*Hold) identity() []string            { return nil }
func (*Hold) hasState(*checker) bool        { return true }
func (*Hold) check(*checker, string, *Step) {}
