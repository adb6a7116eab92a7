package config

import "time"

// Keeping is the settings that every step with keyed state takes.
type Keeping struct {
	TTL       time.Duration `setting:"ttl" doc:"Clears a key's state once it has had no event for this long, in event time. Default: never."`
	Watermark string        `setting:"watermark" default:"shared" enum:"shared per_key" doc:"With per_key, each key's time moves by its own events, so a slow key loses nothing to fast ones."`
}

// PerKey reports whether each key has a watermark of its own.
func PerKey(k Keeping) bool { return k.Watermark == "per_key" }
