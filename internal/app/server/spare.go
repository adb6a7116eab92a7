package server

import (
	"net"
	"net/http"
	"sync"
)

// spares are the connections on which nothing has been asked. A browser opens
// some ahead of need, and http.Server.Shutdown waits for them as if they were busy.
type spares struct {
	mu     sync.Mutex
	conns  map[net.Conn]struct{}
	closed bool
}

func newSpares() *spares { return &spares{conns: map[net.Conn]struct{}{}} }

// track is an http.Server's ConnState.
func (s *spares) track(conn net.Conn, state http.ConnState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case state != http.StateNew:
		delete(s.conns, conn)
	case s.closed:
		conn.Close()
	default:
		s.conns[conn] = struct{}{}
	}
}

// close hangs up on them, and on any that come later.
func (s *spares) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for conn := range s.conns {
		conn.Close()
	}
}
