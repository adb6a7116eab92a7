package record

import (
	"bytes"
	"encoding/json"

	"example.com/garnish/internal/data/event"
)

// Preview is what a record would have beside its value, for a person to read.
type Preview struct {
	Key       json.RawMessage `json:"key,omitempty"`
	Headers   json.RawMessage `json:"headers,omitempty"`
	Tombstone bool            `json:"tombstone,omitempty"`
}

// Preview fails where writing the event would, but that it tries no schema.
func (o *Output) Preview(e *event.Event) (p Preview, err error) {
	if o.Topic == "" {
		p.Tombstone, err = o.isDelete(e)
		return p, err
	}
	_, key, err := o.AppendKey(nil, e, nil)
	if err != nil {
		return p, err
	}
	if key != NoKey {
		value, _ := o.keyValue(e)
		p.Key = bytes.Clone(value)
	}
	if e.Message != nil && len(e.Message.Headers) > 0 {
		p.Headers = bytes.Clone(e.Message.HeadersValue(e.Arena()))
	}
	p.Tombstone, err = o.Deletes(e, key)
	return p, err
}

// The fields that stand for the parts of a Preview in a test's events.
const (
	KeyField       = event.KeyName
	HeadersField   = event.HeadersName
	TombstoneField = "_tombstone"
)

// AppendTo appends one object with the record's value, unless it is a tombstone, and its other parts.
func (p Preview) AppendTo(dst, value []byte) []byte {
	dst = append(dst, '{')
	if p.Tombstone {
		dst = append(dst, `"`+TombstoneField+`":true`...)
		value = nil
	}
	for name, member := range event.Members(value) {
		dst = event.AppendMember(dst, name, member)
	}
	if p.Key != nil && event.Member(value, KeyField) == nil {
		dst = event.AppendMember(dst, []byte(`"`+KeyField+`"`), p.Key)
	}
	if p.Headers != nil && event.Member(value, HeadersField) == nil {
		dst = event.AppendMember(dst, []byte(`"`+HeadersField+`"`), p.Headers)
	}
	return append(dst, '}')
}
