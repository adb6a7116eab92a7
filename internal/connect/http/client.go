package http

import (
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
	"strconv"
	"strings"
	"time"

	"example.com/garnish/connector"
)

const (
	connectTimeout  = 10 * time.Second
	stallTimeout    = time.Minute
	maxRedirects    = 10
	idleConnections = 64
)

// client makes requests, and shows the user's headers and password to one origin only.
type client struct {
	http    *http.Client
	home    string
	headers http.Header
	stall   time.Duration // how long the server may be silent
}

func newClient(home *url.URL, headers map[string]string) (*client, error) {
	c := &client{home: origin(home), headers: http.Header{}, stall: stallTimeout}
	if home.User != nil {
		password, _ := home.User.Password()
		(&http.Request{Header: c.headers}).SetBasicAuth(home.User.Username(), password)
	}
	for name, value := range headers {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
			return nil, errors.New("a header's name must be one word, with no colon")
		}
		value = strings.TrimSpace(value)
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
			return nil, fmt.Errorf("the value of %s holds a line break or another control character", name)
		}
		c.headers.Set(name, value)
	}
	c.headers.Del("Accept-Encoding") // the transport asks for what it can unpack
	c.http = &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: connectTimeout},
			MaxIdleConnsPerHost: idleConnections,
			IdleConnTimeout:     90 * time.Second,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// get follows redirects and returns a reply that has rows, a 204 or a 304. Errors in
// reading its body are outages.
func (c *client) get(ctx context.Context, address *url.URL, conditions http.Header) (*http.Response, error) {
	for range maxRedirects {
		reply, err := c.request(ctx, http.MethodGet, address, conditions)
		if err != nil {
			return nil, err
		}
		code := reply.StatusCode
		switch code {
		case http.StatusOK, http.StatusNonAuthoritativeInfo, http.StatusNoContent:
			return reply, nil
		case http.StatusNotModified:
			if len(conditions) > 0 {
				return reply, nil
			}
		case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
			discard(reply)
			if code != http.StatusMovedPermanently && code != http.StatusPermanentRedirect {
				conditions = nil // they may be of another resource, to which it led last time
			}
			address, err = follow(address, reply.Header.Get("Location"))
			if err != nil {
				return nil, fmt.Errorf("a redirect %w", err)
			}
			continue
		}
		discard(reply)
		return nil, c.refusal(reply)
	}
	return nil, fmt.Errorf("more than %d redirects", maxRedirects)
}

// follow resolves a reference that the server has given.
func follow(from *url.URL, reference string) (*url.URL, error) {
	to, err := from.Parse(reference)
	switch {
	case err != nil || reference == "" || !isWeb(to):
		return nil, errors.New("leads to no http or https URL")
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, errors.New("leads from https to http")
	}
	return to, nil
}

func (c *client) request(ctx context.Context, method string, address *url.URL, conditions http.Header) (*http.Response, error) {
	target := *address
	target.User, target.RawQuery = nil, escapeIllegal(target.RawQuery)
	request := &http.Request{Method: method, URL: &target, Header: http.Header{"User-Agent": {"garnish"}}}
	if origin(address) == c.home {
		maps.Copy(request.Header, c.headers)
		request.Host = c.headers.Get("Host")
	}
	maps.Copy(request.Header, conditions)

	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{cancel: cancel, stall: c.stall}
	body.timer = time.AfterFunc(c.stall, func() { cancel(fmt.Errorf("the server has sent nothing for %v", c.stall)) })
	reply, err := c.http.Do(request.WithContext(ctx))
	if err != nil {
		body.timer.Stop()
		cancel(nil)
		return nil, unreachable(err)
	}
	body.body, reply.Body = reply.Body, body
	return reply, nil
}

// unreachable classifies a failure to get any reply, and leaves out the URL.
func unreachable(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if strings.Contains(err.Error(), "Location header") { // net/http quotes it
		return errors.New("a redirect leads to no http or https URL")
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	isTLSAlert := isOp && op.Op == "remote error"
	if untrusted || notTLS || isTLSAlert || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return &connector.OutageError{Err: err}
}

// watchedBody gives up on a server that stalls.
type watchedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	stall  time.Duration
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.stall)
	n, err := b.body.Read(p)
	b.timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // io.Reader promises a bare EOF
		err = cutShort(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	b.timer.Stop()
	defer b.cancel(nil)
	return b.body.Close()
}

// cutShort does not wrap cause, which some would take for the end of a text.
func cutShort(cause error) error {
	return &connector.OutageError{Err: errors.New("the reply was cut short: " + cause.Error())}
}

// discard reads a short body, so that its connection can serve again.
func discard(reply *http.Response) {
	_, _ = io.CopyN(io.Discard, reply.Body, 16<<10) // a failure costs only the connection
	reply.Body.Close()
}

// statusError shows nothing of the reply, which may echo the request.
type statusError struct {
	code    int
	abroad  string // the origin that answered, if it is not the user's
	limited bool   // it says when to come back
	webPage bool   // the body is HTML
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.code, http.StatusText(e.code))
	switch {
	case e.limited, e.code != http.StatusUnauthorized && e.code != http.StatusForbidden:
		return text
	case e.abroad != "":
		return fmt.Sprintf("%s at %s, where a redirect or link led and no credentials are sent; if it needs them, put it in http.url", text, e.abroad)
	}
	return text + "; check the credentials in http.url and http.headers"
}

func (c *client) refusal(reply *http.Response) error {
	err := &statusError{code: reply.StatusCode}
	err.webPage = strings.Contains(reply.Header.Get("Content-Type"), "html") && reply.ContentLength != 0
	if answered := origin(reply.Request.URL); answered != c.home {
		err.abroad = answered
	}
	wait := cmp.Or(reply.Header.Get("Retry-After"), limitReset(reply.Header))
	// Some say "not yet" with 202 or 409, and "too often" with 403.
	later := wait != "" && (err.code == http.StatusAccepted || err.code == http.StatusConflict || err.code == http.StatusForbidden)
	err.limited = later
	if later || err.code == http.StatusRequestTimeout || err.code == http.StatusTooManyRequests || err.code >= http.StatusInternalServerError {
		return &connector.OutageError{Err: err, RetryAfter: retryAfter(wait)}
	}
	return err
}

// limitReset returns in how many seconds a rate limit that is used up starts afresh, or "".
func limitReset(header http.Header) string {
	const year2001 = 1_000_000_000 // some servers give a time, and some a number of seconds
	for _, prefix := range []string{"X-RateLimit-", "X-Rate-Limit-", "RateLimit-"} {
		if header.Get(prefix+"Remaining") != "0" {
			continue
		}
		seconds, _ := strconv.ParseInt(header.Get(prefix+"Reset"), 10, 64)
		if seconds > year2001 {
			seconds -= time.Now().Unix()
		}
		return strconv.FormatInt(max(seconds, 1), 10)
	}
	return ""
}

// throttled reports whether the server asks for a pause, and for how long if it says.
func throttled(err error) (pause time.Duration, ok bool) {
	outage, down := errors.AsType[*connector.OutageError](err)
	status, answered := errors.AsType[*statusError](err)
	if !down || !answered {
		return 0, false
	}
	return outage.RetryAfter, outage.RetryAfter > 0 || status.code == http.StatusTooManyRequests
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(header); err == nil {
		return max(time.Until(when), 0)
	}
	return 0
}
