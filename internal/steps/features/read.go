package features

import "example.com/garnish/internal/data/event"

// ReadFeatures implements operator.FeatureReader. They are those of an event at the very
// end of a time, but without that event. A key with no state has had no events.
func (in *instance) ReadFeatures(key []byte, at event.Time) (features []byte, latest event.Time) {
	if !in.start.isSet() { // such an event would start the stream
		in.start.at = at
		defer func() { in.start.at = event.NoTime }()
	}
	horizon := in.clock.Horizon(key)
	in.loadHead(key)
	incomplete := at < horizon && in.mayFollowCleared(at)
	end := endOf(at)
	for _, g := range in.groups {
		if g.lastRank == 0 && !g.endless { // for all that is known, the key had state that has expired
			g.events.gone = min(in.forgotten.at, horizon.Add(-g.reach))
		}
		if g.followsGap(end) {
			g.read(nil)
		}
		incomplete = g.look(end, in.unseen(g)) || incomplete
	}
	return in.appendFeatures(nil, incomplete), in.latest
}
