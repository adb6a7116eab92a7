package pipeline

import "time"

// Table is reference data.
type Table struct {
	Name string
	Source
	Key        []string      `setting:"key" doc:"The field or fields that identify a row. Default for a topic: the message key; for a followed PostgreSQL table: its primary key. Every other table but a MaxMind database needs one."`
	PrimaryKey []string      `setting:"primary_key" doc:"The columns that identify a row in the database of a changelog. Default: the message key; without one, a column named id, or else key."`
	Until      string        `setting:"until" doc:"The field that holds the time at which a version ends, read as time is. From then on a miss is expired. Null is open."`
	Retain     time.Duration `setting:"retain" doc:"How much history to keep. Default: all."`
	Versioned  bool          `setting:"versioned" doc:"Keeps versions of a table that has no time: a topic's by record timestamp, others by when they were loaded."`
	Delay      time.Duration `setting:"delay" is:"zeroable" doc:"How long a version may take to reach the source. Live as-of joins wait that long for it."`
	DeleteWhen string        `setting:"delete_when" is:"expression" doc:"Marks a row as a delete of its key."`
	Expire     time.Duration `setting:"expire" doc:"How long a row lasts unless it is written again: from its time, or else its record's timestamp, or else when it was read. After that a miss is expired."`
	Snapshot   *Snapshot     `setting:"snapshot" doc:"For a topic to which the whole table is published again and again. Each snapshot replaces the last at once, so the keys that it lacks are deleted."`
	Refresh    time.Duration `setting:"refresh" doc:"How often a query, a URL or a finite source in Go is reloaded. Default: 5m. Files reload when they change, for which S3 is asked this often, by default every 5s."`
	MaxShrink  *float64      `setting:"max_shrink" default:"50%" doc:"Refuses a reload or a snapshot that removes more than this share of a table of 100 rows or more, or empties one of 10 or more, and a file of no bytes. 100% allows all."` // from 0 to 1
	MaxStale   time.Duration `setting:"max_stale" doc:"Pauses input after this long without a good load, or with snapshot, without a new one. Default: serve the last good rows and warn."`
	OnDemand   *OnDemand     `setting:"on_demand" doc:"Asks the query, URL or fetcher for each key, through a cache, instead of loading the table."`
	Sharded    bool          `setting:"sharded" doc:"Each task of the Kafka runner keeps only its own keys. Allows only exact joins on the key."`
	Normalize  []string      `setting:"normalize" enum:"trim lower nfc" doc:"Cleans the keys of both rows and events before they are compared."`
}

// Snapshot tells apart the snapshots that are published to a table's topic.
type Snapshot struct {
	By       string        `setting:"by" is:"required" doc:"The field, or _headers.NAME, that has a new value in each snapshot. It is read before where and set."`
	EndsWhen string        `setting:"ends_when" is:"expression" doc:"Holds for the last record of a snapshot. Without such a record, a snapshot ends when a later one starts, or after settle."`
	Settle   time.Duration `setting:"settle" default:"1m" doc:"How long a snapshot may go without a record before it is taken to be complete."`
}

// OnDemand makes a table ask its source per key, through a cache.
type OnDemand struct {
	TTL            time.Duration `setting:"ttl" default:"5m" doc:"How long a row stays in the cache."`
	MissTTL        time.Duration `setting:"miss_ttl" default:"30s" doc:"How long the absence of a row stays in the cache."`
	Concurrency    int           `setting:"concurrency" default:"8" doc:"The most requests in flight at once."`
	Timeout        time.Duration `setting:"timeout" default:"10s" doc:"How long a request may take before it is retried."`
	PagesAreMisses bool          `setting:"html_404" doc:"Takes a 404 that is a web page for an unknown key, even before the URL has answered for any other."`
}
