package config

import (
	"slices"
	"strings"

	"example.com/garnish/internal/data/event"
)

// WritesWhatAnInputReads reports whether an output's database is a SQLite file that an input queries.
func WritesWhatAnInputReads(p *Pipeline, out *Output) bool {
	file, isSQLite := strings.CutPrefix(out.SQL.URL, sqliteScheme)
	return isSQLite && slices.ContainsFunc(p.Inputs, func(in Input) bool { return reads(&in.Source, absolute(file)) })
}

func (c *checker) sqlOutput(at string, out *Output) {
	c.takesJSON(at, out, "sql")
	c.sqlURL(at, out.SQL.URL)
	if out.SQL.URL == sqliteScheme+":memory:" {
		c.reportf(at+".sql.url", "a database in memory would be lost at once; give a file's path, as in sqlite:shop.db")
	}
	if len(out.Key) == 0 && !c.isFaulty(at+".key") {
		c.refuse(at, out, "needs key, the fields by which the row to delete is found", "delete_when")
	}
	c.deleteWhen(at, out)
	c.areInEvents(at+".key", out.Key)
	c.areInEvents(at+".columns", out.Columns)
}

// areInEvents refuses the fields that belong to a Kafka message, which only a topic is given.
func (c *checker) areInEvents(path string, fields []string) {
	for _, field := range fields {
		if first, _, _ := strings.Cut(field, "."); first == event.KeyName || first == event.HeadersName {
			c.reportf(path, "%s is not written to a table; copy it to a field with set, and name that", field)
		}
	}
}
