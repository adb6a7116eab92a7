package config

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Table is reference data.
type Table struct {
	Name string
	Source
	Key        []string      `setting:"key" doc:"The field or fields that identify a row. Default for a topic: the message key. Every other table but a MaxMind database needs one."`
	PrimaryKey []string      `setting:"primary_key" doc:"The columns that identify a row in the database of a changelog. Default: the message key; without one, a column named id, or else key."`
	Until      string        `setting:"until" doc:"The field that holds the time at which a version ends, read as time is. From then on a miss is expired. Null is open."`
	Retain     time.Duration `setting:"retain" doc:"How much history to keep. Default: all."`
	Versioned  bool          `setting:"versioned" doc:"Keeps versions of a table that has no time: a topic's by record timestamp, others by when they were loaded."`
	Delay      time.Duration `setting:"delay" is:"zeroable" doc:"How long a version may take to reach the source. Live as-of joins wait that long for it."`
	DeleteWhen string        `setting:"delete_when" is:"expression" doc:"Marks a row as a delete of its key."`
	Refresh    time.Duration `setting:"refresh" doc:"How often a query, a URL or a finite source in Go is reloaded. Default: 5m. Files reload when they change."`
	MaxShrink  *float64      `setting:"max_shrink" default:"50%" doc:"Refuses a reload that removes more than this share of a table of 100 rows or more, or empties one of 10 or more, and a file of no bytes. 100% allows all."` // from 0 to 1
	MaxStale   time.Duration `setting:"max_stale" doc:"Pauses input after this long without a good load. Default: serve the last good rows and warn."`
	OnDemand   *OnDemand     `setting:"on_demand" doc:"Asks the query, URL or fetcher for each key, through a cache, instead of loading the table."`
	Sharded    bool          `setting:"sharded" doc:"Each task of the Kafka runner keeps only its own keys. Allows only exact joins on the key."`
	Normalize  []string      `setting:"normalize" enum:"trim lower nfc" doc:"Cleans the keys of both rows and events before they are compared."`

	lookedUp bool // see IsLookedUpByField
}

// OnDemand makes a table ask its source per key, through a cache.
type OnDemand struct {
	TTL            time.Duration `setting:"ttl" default:"5m" doc:"How long a row stays in the cache."`
	MissTTL        time.Duration `setting:"miss_ttl" default:"30s" doc:"How long the absence of a row stays in the cache."`
	Concurrency    int           `setting:"concurrency" default:"8" doc:"The most requests in flight at once."`
	Timeout        time.Duration `setting:"timeout" default:"10s" doc:"How long a request may take before it is retried."`
	PagesAreMisses bool          `setting:"html_404" doc:"Takes a 404 that is a web page for an unknown key, even before the URL has answered for any other."`
}

// IsLookedUpByField reports whether an expression that reads no message's key looks up a topic's table.
func IsLookedUpByField(t *Table) bool { return t.lookedUp }

// IsTable reports whether a source is a table's.
func IsTable(s *Source) bool { return s.ofTable }

func (c *checker) table(t *Table) {
	t.ofTable = true
	at := child("tables", t.Name)
	c.source(at, &t.Source)
	c.bindTable(at, t)
	c.refuseUpserts(at, &t.Source, "is for inputs; a table reads its topic in that way without it")
	if formatOf(&t.Source) == "mmdb" {
		t.Format = "mmdb"
		c.refuse(at, t, "does not apply to a MaxMind database, whose rows are found by network",
			"key", "primary_key", "changelog", "time", "until", "zone", "where", "set", "encoding", "retain", "versioned", "delay", "delete_when", "sharded", "normalize")
	} else if len(t.Key) == 0 && t.Topic == "" && !c.isFaulty(at+".format") && !c.isFaulty(at+".file") && !c.isFaulty(at+".topic") {
		c.reportf(at+".key", "table %q needs key: the field or fields that identify a row", t.Name)
	}
	if t.File != "" {
		c.refuse(at, t, "applies only to sql and http; a file is reloaded when it changes", "refresh")
		c.refuse(at, t, "applies only to sql and http", "on_demand")
	}
	if t.Topic != "" {
		c.refuse(at, t, "applies only to sql and http; a topic is followed", "refresh", "on_demand")
	}
	if t.OnDemand != nil {
		c.onDemand(at, t)
	} else if t.HTTP != nil && strings.Contains(t.HTTP.URL, "{key}") {
		c.reportf(at+".on_demand", "the URL has {key}, which needs on_demand")
	}
	if t.Time != "" {
		c.refuse(at, t, "is for tables without time; time already keeps versions", "versioned")
	}
	if t.Time == "" && !c.isFaulty(at+".time") {
		c.refuse(at, t, "needs time: the field that holds the time at which a version starts", "until")
	}
	if t.Changelog == "" && !c.isFaulty(at+".changelog") {
		c.refuse(at, t, "applies only with changelog: debezium; in other tables, key identifies a row", "primary_key")
	}
	if !c.versioned(t) {
		c.refuse(at, t, "needs a table with versions; set time, or versioned: true", "retain", "delay")
	}
}

func (c *checker) onDemand(at string, t *Table) {
	c.refuse(at, t, "does not apply to an on_demand table, which holds only a cache of current rows",
		"refresh", "time", "versioned", "retain", "delay", "changelog", "max_stale", "sharded")
	var path string
	var mark func(name string) string
	var text string
	switch {
	case t.SQL != nil:
		path, text = at+".sql.query", t.SQL.Query
		mark = func(name string) string { return ":" + name }
	case t.HTTP != nil:
		path, text = at+".http.url", t.HTTP.URL
		mark = func(name string) string { return "{" + name + "}" }
	default:
		return
	}
	has := func(name string) bool { return hasPlaceholder(text, mark(name)) }
	if len(t.Key) == 1 {
		if !has("key") && !has(t.Key[0]) {
			c.reportf(path, "on_demand needs %s in the %s, to stand for the key", mark("key"), leaf(path))
		}
	} else if i := slices.IndexFunc(t.Key, func(name string) bool { return !has(name) }); i >= 0 {
		c.reportf(path, "on_demand needs each part of the key in the %s; %s is missing", leaf(path), mark(t.Key[i]))
	}
}

// hasPlaceholder does not take a cast (::key) or a longer name (:keys) for :key.
func hasPlaceholder(text, mark string) bool {
	if !strings.HasPrefix(mark, ":") {
		return strings.Contains(text, mark)
	}
	found, err := regexp.MatchString(`(^|[^:])`+regexp.QuoteMeta(mark)+`($|\W)`, text)
	return found && err == nil
}

// versioned reports whether t keeps versions, or was meant to.
func (c *checker) versioned(t *Table) bool {
	at := child("tables", t.Name)
	return t.Versioned || c.timed(at, &t.Source) || c.isFaulty(at+".versioned")
}

// tableNamed returns a table, or reports at path that there is no such table.
func (c *checker) tableNamed(path, name string) *Table {
	var names []string
	for i, t := range c.p.Tables {
		if t.Name == name {
			return &c.p.Tables[i]
		}
		names = append(names, t.Name)
	}
	if !c.isFaulty("tables") {
		c.reportf(path, "there is no table %q%s", name, Suggest(name, names))
	}
	return nil
}
