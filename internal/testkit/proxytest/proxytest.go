// Package proxytest stands between a program under test and real brokers, to cut
// it off from them or to hold back one of its requests.
package proxytest

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const sizeBytes = 4

// Proxy has a loopback port for each broker, and puts those in the brokers' answers.
type Proxy struct {
	// Brokers are the addresses to give to the program.
	Brokers []string

	advertised map[string][]byte // our host and port, by the broker's, as both are on the wire
	hold       atomic.Pointer[Hold]

	mu  sync.Mutex
	up  context.Context //nolint:containedctx // Connections last as long as it does.
	cut func()
}

// Hold is a request that has been, or will be, kept from its broker.
type Hold struct {
	// Caught is closed once the request has come.
	Caught chan struct{}

	key                kmsg.Key
	text               []byte
	released, answered chan struct{}
}

// Start takes brokers at IPv4 addresses. The proxy ends with the test.
func Start(t *testing.T, brokers []string) *Proxy {
	t.Helper()
	p := &Proxy{advertised: map[string][]byte{}}
	listeners := map[string]net.Listener{}
	p.Mend()
	t.Cleanup(p.Cut)
	for _, broker := range brokers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		own := listener.Addr().String()
		p.Brokers, p.advertised[string(onWire(broker))], listeners[broker] = append(p.Brokers, own), onWire(own), listener
	}
	for broker, listener := range listeners {
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go p.serve(client, broker)
			}
		}()
	}
	return p
}

func onWire(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

// Cut ends every connection, and hangs up on new ones until Mend.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Mend lets connections through.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.up, p.cut = context.WithCancel(context.Background())
}

// Hold keeps back the next request of a kind that contains a text.
func (p *Proxy) Hold(key kmsg.Key, text string) *Hold {
	h := &Hold{Caught: make(chan struct{}), key: key, text: []byte(text), released: make(chan struct{}), answered: make(chan struct{})}
	p.hold.Store(h)
	return h
}

// Release lets the request go on, and returns once the broker has answered it.
func (h *Hold) Release() {
	close(h.released)
	<-h.answered
}

func (p *Proxy) serve(client net.Conn, address string) {
	defer client.Close()
	p.mu.Lock()
	up := p.up
	p.mu.Unlock()
	broker, err := new(net.Dialer).DialContext(up, "tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()
	defer context.AfterFunc(up, func() { _, _ = client.Close(), broker.Close() })()
	// A broker answers a connection's requests one at a time in any case.
	for p.exchange(up, client, broker) == nil { //nolint:revive // The condition does the work.
	}
}

func (p *Proxy) exchange(up context.Context, client, broker net.Conn) error {
	request, err := readFrame(client)
	if err != nil {
		return err
	}
	key := kmsg.Key(binary.BigEndian.Uint16(request[sizeBytes:]))
	if h := p.hold.Load(); h != nil && key == h.key && bytes.Contains(request, h.text) && p.hold.CompareAndSwap(h, nil) {
		close(h.Caught)
		defer close(h.answered)
		select {
		case <-h.released:
		case <-up.Done():
		}
	}
	if _, err := broker.Write(request); err != nil {
		return err
	}
	answer, err := readFrame(broker)
	if err != nil {
		return err
	}
	for theirs, ours := range p.advertised {
		answer = bytes.ReplaceAll(answer, []byte(theirs), ours)
	}
	_, err = client.Write(answer)
	return err
}

func readFrame(from io.Reader) ([]byte, error) {
	frame := make([]byte, sizeBytes)
	if _, err := io.ReadFull(from, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	_, err := io.ReadFull(from, frame[sizeBytes:])
	return frame, err
}
