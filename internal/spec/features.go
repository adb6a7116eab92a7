package spec

// Features adds rolling aggregates of a key's events.
type Features struct{ Keeping }

func (*Features) identity() []string            { return nil }
func (*Features) hasState(*checker) bool        { return true }
func (*Features) check(*checker, string, *Step) {}
