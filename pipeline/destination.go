package pipeline

import "time"

// SQLTable is a table of a database that an output writes.
type SQLTable struct {
	URL   string `setting:"url" is:"required" doc:"postgres://..., mysql://... or sqlite:PATH."`
	Table string `setting:"table" is:"required" doc:"The table, or SCHEMA.TABLE. It is created if it is missing."`
}

// Roll says when an output begins new files.
type Roll struct {
	Every time.Duration `setting:"every" default:"1m" doc:"The longest that an event waits for its file to be written."`
	Size  int64         `setting:"size" default:"128MiB" doc:"About how large a file may grow."`
}

// Webhook is a URL that an output posts events to.
type Webhook struct {
	URL         string            `setting:"url" is:"required" doc:"An http:// or https:// URL."`
	Headers     map[string]string `setting:"headers" doc:"Headers to send with each request."`
	Batch       int               `setting:"batch" default:"100" doc:"The most events in one request."`
	Concurrency int               `setting:"concurrency" default:"1" doc:"The most requests that a task has in flight. Above 1, they may arrive out of order."`
	Timeout     time.Duration     `setting:"timeout" default:"30s" doc:"How long a request may take before it is retried."`
}

// RedisKeys is the keys of a Redis server that an output sets.
type RedisKeys struct {
	URL string        `setting:"url" is:"required" doc:"redis://... or, for TLS, rediss://..."`
	Key string        `setting:"key" is:"required" doc:"The key of each event, in which {FIELD} stands for the field's value."`
	TTL time.Duration `setting:"ttl" doc:"How long a value stays after it was last written. Default: for ever."`
}
