package sandbox

import (
	"fmt"
	"strings"

	"example.com/garnish/internal/config"
)

// findStep takes a step's ID or what messages call it.
func (s *Sandbox) findStep(name string) (int, error) {
	var names []string
	for i, link := range s.Chain.Links {
		if link.ID == name || link.Name == name {
			return i, nil
		}
		names = append(names, link.Name)
	}
	return find("step", name, names, func(name string) string { return name })
}

// FindInput returns the number of an input. Its name may be "" if there is only one.
func FindInput(p *config.Pipeline, name string) (int, error) {
	if name == "" && len(p.Inputs) == 1 {
		return 0, nil
	}
	return find("input", name, p.Inputs, func(in config.Input) string { return in.Name })
}

// FindTable returns the number of a table.
func FindTable(p *config.Pipeline, name string) (int, error) {
	return find("table", name, p.Tables, func(t config.Table) string { return t.Name })
}

func find[T any](kind, name string, items []T, nameOf func(T) string) (int, error) {
	var names []string
	for i, item := range items {
		if nameOf(item) == name {
			return i, nil
		}
		names = append(names, nameOf(item))
	}
	switch {
	case names == nil:
		return 0, fmt.Errorf("there is no %s %q; the pipeline has none", kind, name)
	case name == "":
		return 0, fmt.Errorf("say which %s is meant: %s", kind, strings.Join(names, ", "))
	}
	return 0, fmt.Errorf("there is no %s %q; the pipeline has %s", kind, name, strings.Join(names, ", "))
}
