package file

import (
	"bytes"
	"encoding/json"
	"io"
)

// An array has an element on each line. Its closing bracket is no part of the
// sink's length: in a file it follows every flush and the next writes over it, so
// the file is valid JSON in between, and a mark points to where the array goes on.
const (
	arrayStart = "["
	arrayEnd   = "\n]\n"
)

// jsonArray makes elements of JSON Lines.
type jsonArray struct{ empty bool }

func (a *jsonArray) elements(lines []byte) []byte {
	elements := make([]byte, 0, len(lines)+bytes.Count(lines, []byte{'\n'}))
	for line := range bytes.Lines(lines) {
		if !a.empty {
			elements = append(elements, ',')
		}
		elements = append(elements, '\n')
		elements = append(elements, line[:len(line)-1]...)
		a.empty = false
	}
	return elements
}

func (s *Sink) beginArray() {
	s.Queue([]byte(arrayStart))
	s.array = &jsonArray{empty: true}
}

// continueArray takes a file that ends where its next element belongs.
func (s *Sink) continueArray() error {
	start := s.packed(arrayStart)
	if s.Len() == 0 {
		if _, err := s.regular.WriteString(start); err != nil {
			return err
		}
		s.setLength(int64(len(start)))
	}
	last := make([]byte, min(int64(len(start)), s.Len()))
	if _, err := s.regular.ReadAt(last, s.Len()-int64(len(last))); err != nil {
		return err
	}
	s.array = &jsonArray{empty: string(last) == start}
	return nil
}

// endForNow makes a file valid as it stands, with bytes that the next write goes over.
// Those close an array, or stand for nothing in a compressed file that is empty.
func (s *Sink) endForNow() error {
	var end string
	switch {
	case s.regular == nil:
	case s.array != nil:
		end = s.packed(arrayEnd)
	case s.Len() == 0:
		end = s.packed("")
	}
	if end == "" {
		return nil
	}
	if _, err := s.regular.WriteString(end); err != nil {
		return err
	}
	_, err := s.regular.Seek(-int64(len(end)), io.SeekCurrent)
	return err
}

// endOfElements takes the last bytes of an array, and returns where another
// element would go. A crash may have left the array open after a whole element.
func endOfElements(end []byte) (length int, whole bool) {
	const blanks = " \t\r\n"
	end = bytes.TrimRight(end, blanks)
	if open, closed := bytes.CutSuffix(end, []byte("]")); closed {
		return len(bytes.TrimRight(open, blanks)), true
	}
	lastLine := end[bytes.LastIndexByte(end, '\n')+1:]
	return len(end), json.Valid(lastLine)
}
