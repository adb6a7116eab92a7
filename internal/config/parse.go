package config

import "slices"

type parseStep Patterns

func (p *parseStep) identity() []string   { return []string{p.Table, p.Field} }
func (*parseStep) hasState(*checker) bool { return false }

func (p *parseStep) check(c *checker, at string, _ *Step) {
	c.wholeTable(at+".table", p.Table, "patterns")
	if !slices.Contains(missActions, p.OnMiss) {
		c.useOutput(at+".on_miss", p.OnMiss, missActions...)
	}
}
