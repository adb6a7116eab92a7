package spec

// Dedupe drops repeats of a key.
type Dedupe struct{ Keeping }

func (*Dedupe) identity() []string            { return nil }
func (*Dedupe) hasState(*checker) bool        { return true }
func (*Dedupe) check(*checker, string, *Step) {}
