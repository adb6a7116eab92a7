package join

import (
	"fmt"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/table"
)

func (j *Join) decideMiss(e *event.Event, a *answer) {
	if !j.miss.Decide(e) {
		return
	}
	key := "an event with no key"
	if a.reason != table.NoKey {
		key = fmt.Sprintf("key %q", event.KeyString(a.key, a.keyParts))
	}
	e.Fail(fmt.Errorf("table %s has no row for %s (%s), and on_miss is fail", j.table.Spec.Name, key, a.reason))
}
