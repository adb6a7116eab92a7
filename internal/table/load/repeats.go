package load

import (
	"fmt"
	"strings"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table/catalog"
)

// repeatCheck refuses a snapshot of rules or patterns in which one row would replace
// another. Such rows are all held in memory, so their keys can be too.
type repeatCheck struct {
	use  *catalog.TableUse
	seen map[rowIdentity]bool // nil if the table may repeat keys
}

type rowIdentity struct {
	key  string
	time event.Time
}

func newRepeatCheck(use *catalog.TableUse) *repeatCheck {
	c := &repeatCheck{use: use}
	if use.HoldsRules && use.Spec.Changelog == "" {
		c.seen = map[rowIdentity]bool{}
	}
	return c
}

func (c *repeatCheck) add(job *rowJob) error {
	if c.seen == nil {
		return nil
	}
	settings := c.use.Spec
	for _, row := range job.rows {
		id := rowIdentity{key: string(row.Key)}
		if hasOwnTimes(settings) {
			id.time = row.Time
		}
		if c.seen[id] && !row.Deleted {
			return fmt.Errorf("%s: two rows have the %s %q, so one would never be used; give each its own, or set time if they are versions of one",
				job.chunk.Start.Origin, strings.Join(settings.Key, ", "), event.KeyString(row.Key, len(settings.Key)))
		}
		c.seen[id] = !row.Deleted
	}
	return nil
}
