package load

import (
	"bytes"
	"errors"

	"example.com/garnish/internal/data/event"
)

// Format 1 took a quoted JSON string and Struct{id=1} for plain text. This file gives
// the message keys that it kept the spelling that they have now.

// respell returns the present spelling of a message key that format 1 has kept.
func (r *rowReader) respell(kept []byte) []byte {
	m := event.Message{Key: kept}
	if fields, ok := bytes.CutPrefix(kept, []byte("struct{")); ok && r.normalize&event.Lower != 0 {
		m.Key = append([]byte("Struct{"), fields...)
	}
	if !bytes.HasPrefix(m.Key, []byte(`"`)) && !bytes.HasPrefix(m.Key, []byte("Struct{")) || m.KeyLooksBinary() {
		return kept
	}
	return r.messageKey(&m, r.normalize, new(event.Arena))
}

// surveyKeys counts the kept keys of a table that goes by those of its messages, and
// reports whether any is spelt otherwise now.
func (l *logTable) surveyKeys(next *checkpoint) (respelt bool, err error) {
	if l.Use.Spec.Topic == "" || len(l.Use.Spec.Key) > 0 {
		return false, nil
	}
	for version, err := range l.table.Versions() {
		if err != nil {
			return false, err
		}
		next.BinaryLead += vote(wasNumber(version.Key))
		respelt = respelt || !bytes.Equal(l.rows.respell(version.Key), version.Key)
	}
	return respelt, nil
}

// wasNumber reports whether a kept key is a binary number with zeros in front, as it
// was written or, where that was not UTF-8, in base64.
func wasNumber(key []byte) bool {
	inBase64 := bytes.HasPrefix(key, []byte("AA")) && bytes.HasSuffix(key, []byte("=")) && len(key) <= len("AAAAAAAAAMg=")
	return inBase64 || bytes.HasPrefix(key, []byte{0, 0})
}

// migrateKeys is migrate for such a table, which has no aliases.
func (l *logTable) migrateKeys(next checkpoint) error {
	if l.Owns != nil {
		l.outdated = errKeysMoved
		return nil
	}
	if err := l.table.Rekey(l.rows.respell, next.encode()); err != nil {
		return err
	}
	l.saved = next
	return l.table.Sync()
}

var errKeysMoved = errors.New("its keys are spelt otherwise now, and so belong to other shards")
