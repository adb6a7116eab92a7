package load

import (
	"errors"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

// A binary message key equals no field until a key_format decodes it. Keys vote,
// so that a stray one in a topic of texts stops nothing.

// binaryLead returns by how many the records' keys that look binary outnumber the
// others, or 0 if the table does not go by them.
func (r *rowReader) binaryLead(records []source.Record) (lead int64) {
	if len(r.key) > 0 {
		return 0
	}
	for i := range records {
		m := records[i].Message
		if m != nil && m.Key != nil && records[i].Err == nil {
			lead += vote(m.KeyLooksBinary())
		}
	}
	return lead
}

func vote(binary bool) int64 {
	if binary {
		return 1
	}
	return -1
}

var errBinaryKeys = errors.New("the topic's message keys are binary, so no field would ever match them; " +
	"set key_format to long or int for Java's numbers, avro or protobuf for a registry's keys, or bytes for their base64")

func (l *logTable) refuseBinaryKeys() error {
	if l.Use.ByField && l.saved.BinaryLead > 0 {
		return &config.SettingError{Setting: "key_format", Err: errBinaryKeys}
	}
	return nil
}
