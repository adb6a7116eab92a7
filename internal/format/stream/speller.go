package stream

import "io"

// Speller gives the records of a binary format as text, always the same, so
// that it is cut, judged and resumed as text is.
type Speller interface {
	// AppendRecord appends the next record and its line end, or returns io.EOF or a fault.
	AppendRecord(dst []byte) ([]byte, error)
	io.Closer
}

// Spell makes the input the text of s, in place of the bytes that s reads.
func (in *Input) Spell(s Speller, eol byte) {
	*in = Input{Origin: in.Origin, EOL: eol, r: &spelling{speller: s}}
}

type spelling struct {
	speller        Speller
	record, unread []byte
	end            error
}

func (s *spelling) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.end != nil {
			return 0, s.end
		}
		s.record, s.end = s.speller.AppendRecord(s.record[:0])
		if s.end == nil {
			s.unread = s.record
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
