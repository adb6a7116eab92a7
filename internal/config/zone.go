package config

import (
	"cmp"
	"slices"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// StepZones returns the zones of the steps' expressions.
func StepZones(p *Pipeline) event.Zones {
	return event.Zones{Local: inputsZone(p), Calendar: zoneNamed(p.Zone)}
}

// SourceZones returns the zones of a source's times and expressions.
func SourceZones(s *Source) event.Zones {
	zones := ofSource(s).inherited
	if s.Zone != "" {
		zones.Local = zoneNamed(s.Zone)
	}
	return zones
}

// inputsZone returns the zone that the inputs share, or event.MixedZones. An
// input with neither zone nor time has no say.
func inputsZone(p *Pipeline) *time.Location {
	var names []string
	for _, in := range p.Inputs {
		if name := cmp.Or(in.Zone, p.Zone); name != "" || in.Time != "" {
			names = append(names, cmp.Or(name, "UTC"))
		}
	}
	if len(slices.Compact(names)) > 1 {
		return eventtime.MixedZones
	}
	return zoneNamed(cmp.Or(names...))
}

// zoneNamed returns nil for UTC, and for a wrong name, which the checker reports.
func zoneNamed(name string) *time.Location {
	zone, _ := eventtime.LoadZone(name)
	if zone == time.UTC {
		return nil
	}
	return zone
}

func (c *checker) zone(path, name string) {
	if _, err := eventtime.LoadZone(name); err != nil {
		c.reportf(path, "%v", err)
	}
}

// inheritZones tells each source which zones apply if it names none: the
// pipeline's, and failing that, for tables and histories, the inputs'.
func (c *checker) inheritZones() {
	p := c.p
	c.zone("zone", p.Zone)
	own := zoneNamed(p.Zone)
	for i := range p.Inputs {
		editSource(&p.Inputs[i].Source).inherited = event.Zones{Local: own, Calendar: own}
	}
	ofTables := StepZones(p)
	if p.Zone != "" {
		ofTables.Local = own
	}
	for i := range p.Tables {
		editSource(&p.Tables[i].Source).inherited = ofTables
	}
	for _, history := range Histories(p) {
		editSource(history).inherited = StepZones(p)
	}
}
