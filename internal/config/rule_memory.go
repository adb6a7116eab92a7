package config

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// RuleComputes reads the compute column of a rule, which is YAML or JSON, for the step with
// these settings. It checks them as those of features with the key. An error is a *SettingError
// with the column at fault. It is safe for concurrent use.
func RuleComputes(p *Pipeline, settings *Rules, key []string, text []byte) ([]Compute, error) {
	d := &decoder{findings: newFindings(), literal: true, origin: &origin{spots: map[string]spot{}}}
	var entries []entry
	if root := d.document(text); root != nil {
		entries = d.entries(root, "compute")
	}
	if err := d.firstAt(p, "compute"); err != nil {
		return nil, err
	}
	if entries == nil {
		return nil, &SettingError{Setting: "compute", Err: errors.New("it is empty; write {name: {fn: count, over: 1h}}, or remove it")}
	}
	c := ruleChecker(p, settings, d.findings)
	c.names("key", settingNamed(reflect.TypeFor[Features](), "key"), key)
	if err := d.firstAt(p, "key"); err != nil {
		return nil, err
	}
	step := &c.p.Steps[slices.IndexFunc(p.Steps, func(s Step) bool { return s.Rules == settings })]
	var computes []Compute
	for _, e := range entries {
		compute := c.ruleCompute(d, e.name, e.value, key, step)
		if err := d.firstAt(p, "compute."+e.name); err != nil {
			return nil, err
		}
		computes = append(computes, compute)
	}
	return computes, nil
}

// ruleChecker stands where the checker of a pipeline stood at a step. It works on a copy.
func ruleChecker(p *Pipeline, settings *Rules, found *findings) *checker {
	own := *p
	own.Tables = slices.Clone(p.Tables)
	before := StepsBefore(p, settings)
	narrows := func(s Step) bool { return s.Filter != "" || s.Route != "" || s.Rules != nil }
	retimes := func(s Step) bool { return Retimes(s) || s.Window != nil }
	return &checker{findings: found, p: &own, retimed: slices.ContainsFunc(before, retimes), narrowed: slices.ContainsFunc(before, narrows)}
}

func (c *checker) ruleCompute(d *decoder, name string, n *yaml.Node, key []string, step *Step) Compute {
	const at = "rule"
	path := child(at+".compute", name)
	if name == "" || name[0] == '_' || strings.Contains(name, ".") {
		c.reportf(path, "a name cannot be empty, start with _ or have a dot; choose another")
	}
	features := featuresStep{Key: key, Compute: []Compute{{Name: name}}}
	compute := reflect.ValueOf(&features.Compute[0]).Elem()
	d.object(n, path, compute)
	c.object(path, compute)
	features.check(c, at, step)
	return features.Compute[0]
}

func settingNamed(owner reflect.Type, name string) setting {
	settings := settingsOf(owner)
	return settings[slices.IndexFunc(settings, func(s setting) bool { return s.name == name })]
}

// firstAt returns the first problem as one with a column, or nil.
func (f *findings) firstAt(p *Pipeline, column string) error {
	if len(f.problems) == 0 {
		return nil
	}
	message := strings.ReplaceAll(Redactor(p)(f.problems[0].Message), "rule.compute.", "")
	return &SettingError{Setting: column, Err: errors.New(message)}
}
