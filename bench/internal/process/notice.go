package process

import (
	"bytes"
	"sync/atomic"
	"time"
)

// Notice is a standard error that notes when a text first appears in it.
type Notice struct {
	Text string

	tail []byte // may hold the start of the text
	at   atomic.Pointer[time.Time]
}

func (n *Notice) Write(data []byte) (int, error) {
	n.tail = append(n.tail, data...)
	if bytes.Contains(n.tail, []byte(n.Text)) {
		n.at.CompareAndSwap(nil, new(time.Now()))
	}
	n.tail = n.tail[max(0, len(n.tail)-len(n.Text)):]
	return len(data), nil
}

// Time returns when the text appeared, if it has.
func (n *Notice) Time() (at time.Time, seen bool) {
	if first := n.at.Load(); first != nil {
		return *first, true
	}
	return at, false
}
