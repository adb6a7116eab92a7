// Package server serves a running pipeline's probes, metrics, JSON API and dashboard.
package server

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"example.com/garnish/internal/app/monitor"
)

const (
	// requestTimeout is how long a request waits for a task or a table.
	requestTimeout = 5 * time.Second
	transferLimit  = 15 * time.Second
	idleLimit      = time.Minute
	closingGrace   = time.Second
	maxHeadBytes   = 64 << 10
	maxBodyBytes   = 1 << 20
	maxConcurrent  = 16
)

const tooManyRequests = "too many requests are under way; try again"

// ErrNeedsToken refuses to serve other machines without a token.
var ErrNeedsToken = errors.New("other machines can reach that address, so it needs a token")

//go:embed dashboard
var embedded embed.FS

// Endpoint is where to serve, and to whom.
type Endpoint struct {
	address *net.TCPAddr
	token   string
}

// NewEndpoint takes HOST:PORT, or :PORT or PORT for loopback. Without a token,
// only loopback is allowed.
func NewEndpoint(address, token string) (Endpoint, error) {
	port := strings.TrimPrefix(address, ":")
	if port != "" && strings.Trim(port, "0123456789") == "" {
		address = "127.0.0.1:" + port
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || resolved.IP == nil {
		return Endpoint{}, fmt.Errorf("%q is not an address; give a port such as 8080, or HOST:PORT", address)
	}
	if !resolved.IP.IsLoopback() && token == "" {
		return Endpoint{}, fmt.Errorf("%s: %w", address, ErrNeedsToken)
	}
	return Endpoint{address: resolved, token: token}, nil
}

// Server serves one run.
type Server struct {
	// URL is that of the dashboard.
	URL string

	server *http.Server
	served chan struct{}
}

// Serve answers requests about a run, which must not have begun, until Close.
func Serve(endpoint Endpoint, run *monitor.Monitor) (*Server, error) {
	listener, err := net.ListenTCP("tcp", endpoint.address)
	if err != nil {
		return nil, err
	}
	bound := net.TCPAddr{IP: endpoint.address.IP, Port: listener.Addr().(*net.TCPAddr).Port}
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	password := ""
	if endpoint.token == "" && !canTellOwner() {
		password = rand.Text()
		run.Log().Warn("no token is set, so the dashboard and the API ask for this password, with any user name: " + password)
	}
	run.Watch()
	unused := newSpares()
	s := &Server{URL: "http://" + bound.String() + "/", served: make(chan struct{}), server: &http.Server{
		Handler: routes(run, endpoint.token, password), ConnContext: withOwnerCheck,
		ReadTimeout: transferLimit, WriteTimeout: transferLimit, IdleTimeout: idleLimit, MaxHeaderBytes: maxHeadBytes,
		ErrorLog: slog.NewLogLogger(run.Log().Handler(), slog.LevelWarn), ConnState: unused.track,
	}}
	s.server.RegisterOnShutdown(unused.close)
	go func() {
		defer close(s.served)
		err := s.server.Serve(listener)
		if !errors.Is(err, http.ErrServerClosed) {
			run.Log().Error("no longer serving " + s.URL + ": " + err.Error())
		}
	}()
	run.Log().Info("the dashboard is at " + s.URL)
	return s, nil
}

// Close gives the requests that are under way a moment to finish.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), closingGrace)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close() // it can only fail to close a listener that is closed
	}
	<-s.served
}

func routes(run *monitor.Monitor, token, password string) http.Handler {
	pages, _ := fs.Sub(embedded, "dashboard") // the name is valid
	private := http.NewServeMux()
	private.Handle("GET /", http.FileServerFS(pages))
	private.Handle("GET /metrics", metricsHandler(run))
	api := apiHandler(run, token)
	if token == "" {
		api = ownerOnly{password: password, next: api}
	}
	private.Handle("GET /api/", api)
	private.Handle("POST /api/", api)

	public := http.NewServeMux()
	public.Handle("GET /healthz", probe(func(context.Context) bool { return true }))
	public.Handle("GET /readyz", probe(func(ctx context.Context) bool { return len(run.Obstacles(ctx)) == 0 }))
	public.Handle("/", guard{token: token, next: private})
	return withSafeHeaders(public)
}

func probe(well func(context.Context) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if well(r.Context()) {
			fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		}
	}
}

// newBound returns what limits the time and the number of the requests to some handlers. One
// that cannot be interrupted, such as a lookup in a source that is down, is answered all the
// same, and keeps its place until it ends.
func newBound() func(http.Handler) http.Handler {
	places := make(chan struct{}, maxConcurrent)
	return func(next http.Handler) http.Handler {
		return timed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case places <- struct{}{}:
				defer func() { <-places }()
			default:
				refuse(w, http.StatusTooManyRequests, tooManyRequests)
				return
			}
			ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
			defer cancel()
			next.ServeHTTP(w, r.WithContext(ctx))
		}))
	}
}

// timed answers for a handler that does not heed the end of its request.
func timed(next http.Handler) http.Handler {
	return http.TimeoutHandler(next, requestTimeout+time.Second, `{"error":"no answer came in time"}`+"\n")
}
