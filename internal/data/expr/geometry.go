package expr

import "math"

const (
	piName = "pi"
	// earthRadiusKm is the mean radius of the WGS 84 ellipsoid.
	earthRadiusKm = 6371.0088
)

// pi compiles the bare name, which is the constant unless the event has such a field.
func (c *compiler) pi() code {
	field := c.path([]string{piName})
	path := c.layout.Field(piName)
	return code{eval: func(r *run) value {
		if r.event.Get(path) == nil {
			return float(math.Pi)
		}
		return field.eval(r)
	}}
}

func atan2(_ *run, args []value) value { return float(math.Atan2(args[0].float(), args[1].float())) }

// distanceKm returns the great-circle distance between two points, by the haversine formula.
func distanceKm(r *run, args []value) value {
	const radians = math.Pi / 180
	lat1, lon1, lat2, lon2 := args[0].float(), args[1].float(), args[2].float(), args[3].float()
	for _, latitude := range [...]float64{lat1, lat2} {
		if math.Abs(latitude) > 90 {
			return r.failf("%v is no latitude, which is from -90 to 90; the order is lat1, lon1, lat2, lon2", latitude)
		}
	}
	north := math.Sin((lat2 - lat1) * radians / 2)
	east := math.Sin((lon2 - lon1) * radians / 2)
	haversine := north*north + math.Cos(lat1*radians)*math.Cos(lat2*radians)*east*east
	return float(2 * earthRadiusKm * math.Asin(math.Sqrt(min(haversine, 1))))
}
