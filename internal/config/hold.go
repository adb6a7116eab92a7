package config

import "strings"

// Hold parks a key's events while a table has a row for it.
type Hold struct {
	Key      []string `setting:"key" is:"required key" doc:"The event's field or fields to look up. An event without them passes."`
	Table    string   `setting:"table" is:"required" doc:"The table whose rows say which keys are held."`
	MaxBytes int64    `setting:"max_bytes" default:"16GiB" doc:"The most that may be parked on disk. Past it the run stops, and nothing is dropped."`
}

func (h *Hold) identity() []string   { return []string{h.Table, strings.Join(h.Key, ",")} }
func (*Hold) hasState(*checker) bool { return true }

func (h *Hold) check(c *checker, at string, _ *Step) {
	if h.Table == "" {
		return
	}
	switch t := c.tableNamed(at+".table", h.Table); {
	case t == nil:
	case t.OnDemand != nil || t.Sharded || t.Format == "mmdb":
		c.reportf(at+".table", "hold must hear of every change to table %q, so it cannot be on_demand, sharded or a MaxMind database", t.Name)
	default:
		c.joinKey(at, "exact", Alternate{Key: h.Key}, t)
	}
}
