package config

import "slices"

// Patterns takes a text apart with the patterns in a table.
type Patterns struct {
	Field  string `setting:"field" is:"required" doc:"The field that holds the text."`
	Table  string `setting:"table" is:"required" doc:"The table of patterns, each {id, pattern, priority, enabled}: RE2 with named groups. The first that matches wins."`
	Into   string `setting:"into" default:"." doc:"The field that gets the groups, or \".\" to set them in the event itself."`
	Types  Types  `setting:"types" enum:"text number boolean" doc:"One type for all groups, or types by group. Default: text."`
	OnMiss string `setting:"on_miss" default:"keep" doc:"What an event that no pattern matches does: keep, drop, fail, or the name of an output to leave by."`
}

func (p *Patterns) identity() []string   { return []string{p.Table, p.Field} }
func (*Patterns) hasState(*checker) bool { return false }

func (p *Patterns) check(c *checker, at string, _ *Step) {
	c.wholeTable(at+".table", p.Table, "patterns")
	if !slices.Contains(missActions, p.OnMiss) {
		c.useOutput(at+".on_miss", p.OnMiss, missActions...)
	}
}
