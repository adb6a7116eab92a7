package eventtime

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // zones must work where the system has no database of them
)

// MixedZones stands for the zone of inputs that differ in theirs. No time can be read in it.
var MixedZones = time.FixedZone("the zones of the inputs", 0)

var errMixedZones = errors.New("it has no offset, and the inputs differ in their zone; set zone on its source, or in an expression write date(x, '', 'Europe/Paris')")

// LoadZone returns the zone with an IANA name or a fixed offset such as +05:30.
// The empty name is UTC.
func LoadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if r := (reader{rest: []byte(name)}); r.readOffset() && len(r.rest) == 0 {
		if r.offset == 0 {
			return time.UTC, nil
		}
		return time.FixedZone(name, r.offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("unknown zone %q; use a name such as Europe/Berlin or an offset such as +01:00", name)
	}
	return zone, nil
}
