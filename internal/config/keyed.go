package config

// PerKey reports whether each key has a watermark of its own.
func PerKey(k Keeping) bool { return k.Watermark == "per_key" }
