package dataset

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// line appends JSON objects to bytes, one a line, and holds the randomness of the current one.
type line struct {
	bytes  []byte
	random rand.PCG
	starts []int // of the current object's fields, each of which ends in a comma
	spare  []byte
}

func (l *line) begin(stream, n int) {
	l.random = seeded(stream, n)
	l.starts = l.starts[:0]
	l.text("{")
}

func (l *line) field(name string) *line {
	if len(l.starts) > 0 {
		l.text(",")
	}
	l.starts = append(l.starts, len(l.bytes))
	return l.text(`"`).text(name).text(`":`)
}

func (l *line) end(form Form) {
	l.text(",")
	if form == Rough {
		l.shuffle()
	}
	l.bytes = append(l.bytes[:len(l.bytes)-1], "}\n"...)
}

func (l *line) shuffle() {
	base := l.starts[0]
	count := len(l.starts)
	l.starts = append(l.starts, len(l.bytes))
	l.spare = append(l.spare[:0], l.bytes[base:]...)
	l.bytes = l.bytes[:base]
	var order [16]int
	for i := range count {
		j := l.below(i + 1)
		order[i], order[j] = order[j], i
	}
	for _, i := range order[:count] {
		l.bytes = append(l.bytes, l.spare[l.starts[i]-base:l.starts[i+1]-base]...)
	}
}

func (l *line) text(s string) *line {
	l.bytes = append(l.bytes, s...)
	return l
}

func (l *line) number(n int) *line {
	l.bytes = strconv.AppendInt(l.bytes, int64(n), 10)
	return l
}

// digits appends n padded with zeros to the width.
func (l *line) digits(n, width int) *line {
	for rest := n / 10; width > 1; rest, width = rest/10, width-1 {
		if rest == 0 {
			l.text("0")
		}
	}
	return l.number(n)
}

func (l *line) money(limit int) {
	l.number(l.below(limit)).text(".").digits(l.below(100), 2)
}

// timestamp appends a time to the millisecond.
func (l *line) timestamp(at time.Time) {
	l.text(`"`)
	l.bytes = at.AppendFormat(l.bytes, time.RFC3339) // which is far quicker than any other layout
	l.bytes[len(l.bytes)-1] = '.'
	l.digits(at.Nanosecond()/int(time.Millisecond), 3).text(`Z"`)
}

func (l *line) oneOf(choices ...string) *line {
	return l.text(`"`).text(choices[l.below(len(choices))]).text(`"`)
}

func (l *line) below(limit int) int { return int(l.random.Uint64() % uint64(limit)) }

// seeded spreads neighbouring line numbers over the generator's states.
func seeded(stream, n int) rand.PCG {
	return *rand.NewPCG(uint64(stream+1)*0xd1342543de82ef95, uint64(n+1)*0x9e3779b97f4a7c15)
}
