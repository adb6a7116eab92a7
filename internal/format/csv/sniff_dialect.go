package csv

import (
	"bytes"
	"cmp"
)

// This file chooses the delimiter, the quoting and the padding of a text, by trying each on its first rows.

// candidate is the start of a text as it looks in one dialect.
type candidate struct {
	dialect
	start     int         // where the preamble ends
	rows      []sampleRow // the header and the rows after it
	titleRows int         // how many rows were passed over to reach the header
	ambiguous bool        // those could as well be the table
	fitting   int         // how many of rows are as wide as the header
}

func (c candidate) width() int {
	if len(c.rows) == 0 {
		return 0
	}
	return len(c.rows[0].cells)
}

func (c candidate) fitsAllRows() bool { return c.fitting == len(c.rows) }

// chooseDialect returns the candidate in which most rows fit the header.
func (s *sniffer) chooseDialect(preferTabs bool) (candidate, error) {
	start, declared := s.preamble()
	if s.settings.Delimiter != "" {
		var err error
		declared, err = Delimiter(s.settings.Delimiter)
		if err != nil {
			return candidate{}, err
		}
	}
	if declared != 0 {
		return s.tryDelimiter(start, declared), nil
	}
	delimiters := ",;\t|" // the first wins a tie
	if preferTabs {
		delimiters = "\t,;|"
	} else if s.settings.Decimal == "," {
		delimiters = ";,\t|"
	}
	best := s.tryDelimiter(start, delimiters[0])
	if preferTabs && best.width() > 1 {
		return best, nil
	}
	tied := false
	for _, delimiter := range []byte(delimiters[1:]) {
		c := s.tryDelimiter(start, delimiter)
		if c.width() < 2 {
			continue
		}
		order := s.compare(c, best)
		switch {
		case order > 0 || best.width() < 2:
			best = c
			tied = false
		case order == 0 && delimiter == ';' && best.Delimiter == ',':
			tied = true // as "1,5;2" is
		}
	}
	if tied {
		return best, s.in.Errorf(s.lineOf(best.rows[0]), `the cells may be separated by "," or by ";"; set delimiter to say which`)
	}
	return best, nil
}

// compare is positive if a is the likelier candidate, and negative if b is.
func (s *sniffer) compare(a, b candidate) int {
	named := len(s.settings.Columns)
	switch {
	case named == 0 || a.width() == b.width():
	case a.width() == named:
		return 1
	case b.width() == named:
		return -1
	}
	return cmp.Or(a.fitting-b.fitting, a.width()-b.width())
}

// preamble passes over Excel's sep= line and the lines before header_line, and that
// line too if columns takes its place.
func (s *sniffer) preamble() (start int, delimiter byte) {
	skipped := s.settings.HeaderLine - 1
	if len(s.settings.Columns) > 0 {
		skipped++
	}
	first, _, _ := bytes.Cut(s.text, []byte{s.in.EOL})
	first = bytes.Trim(first, "\"\r")
	if len(first) == len("sep=;") && bytes.EqualFold(first[:4], []byte("sep=")) {
		delimiter = first[4]
		skipped = max(skipped, 1)
	}
	for range skipped {
		end := bytes.IndexByte(s.text[start:], s.in.EOL)
		if end < 0 {
			return len(s.text), delimiter
		}
		start += end + 1
	}
	return start, delimiter
}

// tryDelimiter takes quotes as the settings say, or else as doubled unless backslashes mend every row.
func (s *sniffer) tryDelimiter(start int, delimiter byte) candidate {
	c := s.try(start, delimiter, quotingOf(s.settings))
	isSettled := s.settings.Quoting != "" || s.typed || c.fitsAllRows()
	if isSettled || !bytes.Contains(s.text, []byte(`\"`)) {
		return c
	}
	escaped := s.try(start, delimiter, backslashQuotes)
	if escaped.fitsAllRows() && escaped.fitting > c.fitting {
		return escaped
	}
	return c
}

// try samples the text as padded, which finds the header either way. It samples the
// rows again if their spaces turn out to be data.
func (s *sniffer) try(start int, delimiter byte, quotes quoting) candidate {
	d := dialect{Delimiter: delimiter, EOL: s.in.EOL, Padded: delimiter != ' ', Quoting: quotes}
	c := candidate{dialect: d, start: start, rows: s.sample(d, start)}
	if len(c.rows) == 0 {
		return c
	}
	if s.settings.HeaderLine == 0 && len(s.settings.Columns) == 0 {
		c.titleRows, c.ambiguous = s.findHeader(c.rows)
		c.rows = c.rows[c.titleRows:]
	}
	header := c.rows[0]
	c.Padded = s.isPadded(c)
	if !c.Padded && len(c.rows) > 1 {
		c.rows = append(c.rows[:1], s.sample(c.dialect, header.end)...)
	}
	for _, row := range c.rows {
		if row.err == nil && row.fitsUnder(header) {
			c.fitting++
		}
	}
	return c
}

// isPadded reports whether the header and the first row both have a space after
// every separator, or both at their ends.
func (s *sniffer) isPadded(c candidate) bool {
	after := c.Padded && c.width() > 1
	trailing := c.Padded
	for _, row := range c.rows[:min(len(c.rows), 2)] {
		line := bytes.TrimRight(s.text[row.start:row.end], "\r\n")
		after = after && bytes.Count(line, []byte{c.Delimiter, ' '}) >= max(filledWidth(row.cells)-1, 1)
		trailing = trailing && bytes.HasSuffix(line, []byte(" "))
	}
	return after || trailing
}
