package record

import (
	"fmt"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// ChangeEncoder writes JSON Lines for a destination that deletes. An event has
// "_deleted":true if its output's delete_when holds, and only then.
type ChangeEncoder struct{ *Output }

// Append implements task.Encoder.
func (c ChangeEncoder) Append(dst []byte, e *event.Event) ([]byte, error) {
	deletes, err := c.isDelete(e)
	if err != nil {
		return nil, err
	}
	if deletes == c.isMarked(e) {
		return append(e.AppendJSON(dst), '\n'), nil
	}
	dst = append(dst, '{')
	for name, value := range event.Members(e.JSON()) {
		if !event.NameIs(name, config.Deleted) {
			dst = event.AppendMember(dst, name, value)
		}
	}
	if deletes {
		dst = event.AppendMember(dst, []byte(`"`+config.Deleted+`"`), []byte("true"))
	}
	return append(dst, '}', '\n'), nil
}

func (o *Output) isMarked(e *event.Event) bool { return string(e.Get(o.deleted)) == "true" }

// isDelete applies delete_when, or its default.
func (o *Output) isDelete(e *event.Event) (bool, error) {
	switch {
	case e.Fate == event.Failed: // it holds a report
		return false, nil
	case o.DeleteWhen == nil:
		return o.isMarked(e) || string(e.Get(o.op)) == `"d"`, nil
	}
	deletes, err := o.DeleteWhen.Bool(e, nil)
	if err != nil {
		return false, fmt.Errorf("delete_when of %s: %w", o.title, err)
	}
	return deletes, nil
}
