package server

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/app/launch"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestClosingWaitsForNoSpareConnection(t *testing.T) {
	t.Parallel()
	pipeline := must(config.Parse([]byte(`{inputs: {in: {file: "-"}}, outputs: {out: {file: "-"}}}`), "pipeline.yaml"))
	e := must(launch.New(pipeline, launch.Options{Options: plan.Options{Log: slog.New(slog.DiscardHandler)}, Stdout: io.Discard}))
	s := must(Serve(must(NewEndpoint(":0", "")), e.Monitor()))
	defer s.Close()
	spare := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.Trim(strings.TrimPrefix(s.URL, "http:"), "/")))
	defer spare.Close()
	// Connections are accepted in order, so after this answer the server has the spare one.
	reply, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"healthz", nil)))
	if err != nil {
		t.Fatal(err)
	}
	reply.Body.Close()

	// Left alone, the server would hang up after five seconds.
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	if err := s.server.Shutdown(ctx); err != nil {
		t.Fatal(err)
	}
}
