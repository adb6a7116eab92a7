package config

import (
	"regexp"
	"slices"
	"strings"

	"example.com/garnish/internal/base/s3url"
)

// IsLookedUpByField reports whether an expression that reads no message's key looks up a topic's table.
func IsLookedUpByField(t *Table) bool { return ofSource(&t.Source).lookedUp }

// IsTable reports whether a source is a table's.
func IsTable(s *Source) bool { return ofSource(s).ofTable }

func (c *checker) table(t *Table) {
	editSource(&t.Source).ofTable = true
	at := child("tables", t.Name)
	c.source(at, &t.Source)
	c.bindTable(at, t)
	c.refuseUpserts(at, &t.Source, "is for inputs; a table reads its topic in that way without it")
	if formatOf(&t.Source) == "mmdb" {
		t.Format = "mmdb"
		c.refuse(at, t, "does not apply to a MaxMind database, whose rows are found by network",
			"key", "primary_key", "changelog", "time", "until", "zone", "where", "set", "encoding", "retain", "versioned", "delay", "delete_when", "expire", "sharded", "normalize")
	} else if len(t.Key) == 0 && !c.hasDefaultKey(at, t) {
		c.reportf(at+".key", "table %q needs key: the field or fields that identify a row", t.Name)
	}
	if t.File != "" && !s3url.Is(t.File) {
		c.refuse(at, t, "applies only to sql, http and S3; a file is reloaded when it changes", "refresh")
	}
	if t.File != "" {
		c.refuse(at, t, "applies only to sql and http", "on_demand")
	}
	if t.Topic != "" {
		c.refuse(at, t, "applies only to sql and http; a topic is followed", "refresh", "on_demand")
	}
	if t.Redis != nil {
		c.redisTable(at, t)
	}
	switch {
	case Replicates(&t.Source):
		c.refuse(at, t, "does not apply to a table that is followed", "refresh", "on_demand")
	case t.OnDemand != nil:
		c.onDemand(at, t)
	case t.HTTP != nil && strings.Contains(t.HTTP.URL, "{key}"):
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
	c.rowLifetimes(at, t)
}

// rowLifetimes checks the settings that take rows away without a delete.
func (c *checker) rowLifetimes(at string, t *Table) {
	switch {
	case t.Changelog != "" || Replicates(&t.Source):
		c.refuse(at, t, "does not apply to a changelog, whose rows last until the database deletes them", "snapshot", "expire")
	case t.OnDemand != nil:
		c.refuse(at, t, "does not apply to an on_demand table; set on_demand.ttl", "snapshot", "expire")
	case t.Topic == "" && !c.isFaulty(at+".topic"):
		c.refuse(at, t, "applies only to a topic; a file, a query or a URL is reloaded whole without it", "snapshot")
	case t.Snapshot != nil && t.Start != "" && t.Start != "earliest":
		c.reportf(at+".start", "start does not apply with snapshot, since it could fall in the middle of one")
	}
}

// hasDefaultKey reports whether a table's source knows its key, or may have been meant to.
func (c *checker) hasDefaultKey(at string, t *Table) bool {
	inDoubt := c.isFaulty(at+".format") || c.isFaulty(at+".file") || c.isFaulty(at+".topic")
	return t.Topic != "" || Replicates(&t.Source) || inDoubt
}

func (c *checker) onDemand(at string, t *Table) {
	c.refuse(at, t, "does not apply to an on_demand table, which holds only a cache of current rows",
		"refresh", "time", "versioned", "retain", "delay", "changelog", "max_stale", "sharded")
	var path string
	var mark func(name string) string
	var text string
	switch {
	case t.SQL != nil && t.SQL.Query != "":
		path, text = at+".sql.query", t.SQL.Query
		mark = func(name string) string { return ":" + name }
	case t.Redis != nil:
		path, text = at+".redis.key", t.Redis.Key
		mark = func(name string) string { return "{" + name + "}" }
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
