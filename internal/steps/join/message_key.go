package join

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

// A binary message key that no key_format has decoded equals no field, and only
// another key that is as undecoded. This file keeps such a join from missing unseen.

// keyPaths returns the paths of a probe's fields.
func keyPaths(env *operator.Env, fields []string) []*event.Path {
	if len(fields) == 1 {
		return []*event.Path{env.Layout.RowKey(fields[0])}
	}
	return env.Paths(fields)
}

// noteKeyKinds notes which side of a join holds values, if the other holds message keys.
func (j *Join) noteKeyKinds(cfg *config.Join, p *config.Pipeline) {
	if cfg.Column == nil {
		j.table.SeekBy(cfg.Key, p)
	}
	ofMessages := j.table.GoesByMessages() && cfg.Column == nil
	byMessage := slices.Equal(cfg.Key, []string{event.KeyName})
	j.needsDecodedKey = byMessage && (!ofMessages || j.table.Spec.KeyFormat != "")
}

// checkMessageKey returns an error for an event that has missed for want of a key_format.
func (j *Join) checkMessageKey(e *event.Event) error {
	if !j.needsDecodedKey || e.Message == nil || !e.Message.KeyLooksBinary() {
		return nil
	}
	return fmt.Errorf("the message key is binary (%.16x), so it matches no row of table %s; set key_format on input %s to long, int, bytes, avro or protobuf",
		e.Message.Key, j.table.Spec.Name, e.Input)
}
