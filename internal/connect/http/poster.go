package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"example.com/garnish/connector"
)

// Poster sends JSON to one URL. It follows no redirect, which would turn a POST into
// a GET or take events elsewhere. It is safe for concurrent use.
type Poster struct {
	client  *client
	address *url.URL
	timeout time.Duration
}

// NewPoster connects to nothing. The timeout covers a request and its reply.
func NewPoster(address string, headers map[string]string, timeout time.Duration) (*Poster, error) {
	parsed, err := url.Parse(address)
	if err != nil || !isWeb(parsed) {
		return nil, fmt.Errorf("url: %w", errMalformedURL)
	}
	c, err := newClient(parsed, headers)
	if err != nil {
		return nil, fmt.Errorf("headers: %w", err)
	}
	parsed.User = nil
	parsed.RawQuery = escapeIllegal(parsed.RawQuery)
	return &Poster{client: c, address: parsed, timeout: timeout}, nil
}

// Ask posts a body that is safe to repeat, and returns the reply. Its error is a
// connector.KeyError if the server has refused this body, and might take another.
// An outage that is a timeout wraps os.ErrDeadlineExceeded.
func (p *Poster) Ask(ctx context.Context, body []byte) (reply []byte, err error) {
	// With this entry, which is not sent, net/http tries again if it has picked a connection that was closed.
	repeatable := http.Header{idempotencyKey: nil}
	err = p.post(ctx, body, repeatable, func(answer *http.Response) (err error) {
		reply, err = io.ReadAll(io.LimitReader(answer.Body, maxFetchBytes+1))
		if err != nil {
			return cutShort(err)
		}
		return nil
	})
	status, answered := errors.AsType[*statusError](err)
	switch {
	case refusesBody(err), answered && status.code == http.StatusNotFound:
		return nil, &connector.KeyError{Err: err}
	case len(reply) > maxFetchBytes:
		return nil, &connector.KeyError{Err: fmt.Errorf("the reply is over %d MiB", maxFetchBytes>>20)}
	}
	return reply, err
}

// post hands a reply that tells of success to take, if that is not nil.
func (p *Poster) post(ctx context.Context, body []byte, headers http.Header, take func(*http.Response) error) error {
	timed, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	err := p.exchange(timed, body, headers, take)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return ctx.Err()
	case timed.Err() != nil:
		return &connector.OutageError{Err: fmt.Errorf("no answer within %v: %w", p.timeout, os.ErrDeadlineExceeded)}
	}
	return err
}

func (p *Poster) exchange(ctx context.Context, body []byte, headers http.Header, take func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.address.String(), bytes.NewReader(body))
	if err != nil {
		return errMalformedURL
	}
	request.Header = http.Header{"User-Agent": {"garnish"}, "Content-Type": {"application/json"}}
	maps.Copy(request.Header, headers)
	maps.Copy(request.Header, p.client.headers)
	request.Host = p.client.headers.Get("Host")
	reply, err := p.client.http.Do(request)
	if err != nil {
		return unreachable(err)
	}
	defer discard(reply)
	switch {
	case reply.StatusCode >= http.StatusBadRequest:
		return p.client.refusal(reply)
	case reply.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%w; give the URL that it leads to", p.client.refusal(reply))
	case take != nil:
		return take(reply)
	}
	return nil
}

// refusesBody reports an answer that is about what was sent, and not about the URL or the login.
func refusesBody(err error) bool {
	status, answered := errors.AsType[*statusError](err)
	if !answered || status.limited {
		return false
	}
	switch status.code {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	}
	return false
}

// Probe connects to the server, or to its proxy, and sends no request.
func (p *Poster) Probe(ctx context.Context) error {
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: p.address})
	if err != nil {
		return err
	}
	first := cmp.Or(proxy, p.address)
	address := net.JoinHostPort(first.Hostname(), cmp.Or(first.Port(), first.Scheme))
	dialer := &net.Dialer{Timeout: connectTimeout}
	dial := dialer.DialContext
	if first.Scheme == "https" {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	connection, err := dial(ctx, "tcp", address)
	if err != nil {
		return unreachable(err)
	}
	return connection.Close()
}

// Close closes the connections that are idle.
func (p *Poster) Close() error {
	p.client.http.CloseIdleConnections()
	return nil
}
