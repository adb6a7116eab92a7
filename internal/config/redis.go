package config

import (
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/data/event"
)

func (c *checker) redisOutput(at string, out *Output) {
	c.takesJSON(at, out, "redis")
	c.refuse(at, out, "does not apply to redis; name the fields in redis.key, as in \"card:{card}\"", "key")
	c.refuse(at, out, "does not apply to redis; shape events with remove", "columns")
	c.deleteWhen(at, out)
	c.redisURL(at, out.Redis.URL)
	if out.Redis.TTL > 0 && out.Redis.TTL < time.Millisecond {
		c.reportf(at+".redis.ttl", "ttl must be at least 1ms")
	}
	for _, name := range ParseTemplate(out.Redis.Key).Names {
		first, _, _ := strings.Cut(name, ".")
		if name == "" {
			c.reportf(at+".redis.key", "{} needs the name of a field, as in {card}")
		} else if event.IsHiddenName(first) {
			c.reportf(at+".redis.key", "%s is not written with the event; copy it to a field with set, and name that", name)
		}
	}
}

func (c *checker) redisURL(at, address string) {
	if address != "" && !strings.HasPrefix(address, "redis://") && !strings.HasPrefix(address, "rediss://") {
		c.reportf(at+".redis.url", "url must be redis://... or rediss://...")
	}
}

func (c *checker) redisSource(at string, s *Source) {
	c.refuse(at, s, "does not apply to redis", append([]string{"follow", "format", "encoding"}, csvSettings...)...)
	c.redisURL(at, s.Redis.URL)
	if !IsTable(s) {
		c.reportf(at+".redis", "redis is asked for one key at a time, so it can only be a table")
	}
}

func (c *checker) redisTable(at string, t *Table) {
	if t.OnDemand == nil {
		c.reportf(at+".on_demand", "redis is asked for one key at a time; set on_demand: true")
		return
	}
	c.refuse(at+".on_demand", t.OnDemand, "applies only to http", "html_404")
	for _, name := range ParseTemplate(t.Redis.Key).Names {
		if !slices.Contains(t.Key, name) && (name != "key" || len(t.Key) > 1) {
			c.reportf(at+".redis.key", "{%s} is no part of the table's key%s", name, Suggest(name, t.Key))
		}
	}
}
