package ondemand

import (
	"container/list"
	"time"
)

// The memory that an answer and a row take beyond their text.
const (
	answerOverheadBytes = 192
	rowOverheadBytes    = 24
)

// answer is what the source said about one key. A miss has no rows.
type answer struct {
	key     string
	rows    [][]byte
	expires time.Time
	bytes   int64
	place   *list.Element
}

// answers holds at most maxBytes, and forgets the least recently used first.
type answers struct {
	byKey           map[string]*answer
	byUse           list.List // of *answer, the latest first
	bytes, maxBytes int64
}

func (s *answers) get(key []byte, now time.Time) (rows [][]byte, ok bool) {
	a := s.byKey[string(key)]
	if a == nil {
		return nil, false
	}
	if !now.Before(a.expires) {
		s.remove(a)
		return nil, false
	}
	s.byUse.MoveToFront(a.place)
	return a.rows, true
}

// put adds a key that get has not found.
func (s *answers) put(key string, rows [][]byte, expires time.Time) {
	a := &answer{key: key, rows: rows, expires: expires, bytes: int64(answerOverheadBytes + len(key))}
	for _, row := range rows {
		a.bytes += int64(rowOverheadBytes + cap(row))
	}
	if a.bytes > s.maxBytes {
		return
	}
	for s.bytes+a.bytes > s.maxBytes {
		s.remove(s.byUse.Back().Value.(*answer))
	}
	s.byKey[key], a.place = a, s.byUse.PushFront(a)
	s.bytes += a.bytes
}

func (s *answers) remove(a *answer) {
	delete(s.byKey, a.key)
	s.byUse.Remove(a.place)
	s.bytes -= a.bytes
}
