package config

import (
	"regexp"
	"slices"
	"strings"
)

var (
	sqlSchemes = []string{"postgres://", "postgresql://", "mysql://", "mariadb://", sqliteScheme}
	slotName   = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)
)

// maxPostgresNameBytes is where PostgreSQL cuts a name short.
const maxPostgresNameBytes = 63

// Replicates reports whether a source is a table that is followed by logical replication.
func Replicates(s *Source) bool { return s.SQL != nil && s.SQL.Table != "" && s.Follow }

// TakesRowsAsChanges reports whether a source is written as one that Replicates. That stays
// so when a test or a file stands in for the database, which may then give plain rows.
func TakesRowsAsChanges(s *Source) bool { return ofSource(s).replicated }

// IsPostgres reports whether a URL is that of a PostgreSQL database.
func IsPostgres(url string) bool {
	return strings.HasPrefix(url, "postgres://") || strings.HasPrefix(url, "postgresql://")
}

func (c *checker) sqlURL(at, address string) {
	known := slices.ContainsFunc(sqlSchemes, func(scheme string) bool {
		return strings.HasPrefix(address, scheme) && address != sqliteScheme
	})
	if !known {
		c.reportf(at+".sql.url", "url must be postgres://..., mysql://... or sqlite:PATH")
	}
}

func (c *checker) sqlSource(at string, s *Source) {
	c.refuse(at, s, "does not apply to a query", append([]string{"format", "encoding"}, csvSettings...)...)
	c.sqlURL(at, s.SQL.URL)
	switch {
	case s.SQL.Query != "":
		c.refuse(at+".sql", s.SQL, "does not apply beside query; keep one of them", "table")
		c.refuse(at, s, "does not apply to a query; to follow a PostgreSQL table, name it with sql.table", "follow")
	case s.SQL.Table == "":
		if !c.hasUnread(at+".sql") && !c.isFaulty(at+".sql.table") {
			c.reportf(at+".sql.query", "sql needs query or table")
		}
	case s.Follow && !c.isFaulty(at+".sql.url") && !IsPostgres(s.SQL.URL):
		c.reportf(at+".follow", "follow needs PostgreSQL; a table of another database is reloaded every refresh")
	}
	if Replicates(s) {
		c.replication(at, s)
	} else if !c.isFaulty(at + ".follow") {
		c.refuse(at+".sql", s.SQL, "applies only to a table that has follow: true", "slot", "publication")
	}
}

func (c *checker) replication(at string, s *Source) {
	editSource(s).replicated = true
	if s.Changelog == "" {
		s.Changelog = Debezium // the form in which its changes are handed over
	}
	if s.SQL.Slot != "" && !slotName.MatchString(s.SQL.Slot) {
		c.reportf(at+".sql.slot", "slot must be at most 63 lower-case letters, digits and underscores")
	}
	if len(s.SQL.Publication) > maxPostgresNameBytes {
		c.reportf(at+".sql.publication", "publication must be at most %d bytes long", maxPostgresNameBytes)
	}
}

// slots checks that each named slot has one reader.
func (c *checker) slots() {
	readers := map[string]string{}
	for at, s := range Sources(c.p) {
		if !Replicates(s) || s.SQL.Slot == "" {
			continue
		}
		slot := s.SQL.URL + " " + s.SQL.Slot
		switch {
		case c.p.Runner == "kafka":
			c.reportf(at+".sql.slot", "slot does not apply on the Kafka runner, where each instance has temporary slots of its own; remove it, or set runner: local")
		case readers[slot] != "":
			c.reportf(at+".sql.slot", "a slot has one reader, and %s reads %s; name another", readers[slot], s.SQL.Slot)
		}
		readers[slot] = at
	}
}

func isTimedByCommit(s *Source) bool {
	setsIt := func(a Assignment) bool {
		return (a.Field == "_time" || a.Field == s.Time) && readsField(a.Expression, "_source")
	}
	return strings.HasPrefix(s.Time, "_source.") || slices.ContainsFunc(s.Set, setsIt)
}
