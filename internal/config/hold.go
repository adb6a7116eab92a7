package config

import "strings"

type holdStep Hold

func (h *holdStep) identity() []string   { return []string{h.Table, strings.Join(h.Key, ",")} }
func (*holdStep) hasState(*checker) bool { return true }

func (h *holdStep) check(c *checker, at string, _ *Step) {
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
