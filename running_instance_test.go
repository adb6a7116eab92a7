package garnish_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"example.com/garnish"
)

// instance is one of a pipeline's, with an address.
type instance struct {
	*garnish.Running
	url  string
	stop func()
}

func startInstance(t *testing.T, pipeline *garnish.Pipeline) instance {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_ = listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	running, err := pipeline.Start(ctx, garnish.Options{Listen: address, Advertise: address, StateDir: t.TempDir(), Stdout: io.Discard, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	stop := func() {
		cancel()
		if _, err := running.Wait(); err != nil {
			t.Error(err)
		}
	}
	t.Cleanup(stop)
	return instance{running, "http://" + address, stop}
}

// ask follows redirects, and counts them.
func (in instance) ask(t *testing.T, method, path, body string) (reply string, redirects int) {
	request, err := http.NewRequestWithContext(t.Context(), method, in.url+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error {
		redirects++
		if redirects > 4 {
			return errors.New("too many redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return err.Error(), redirects
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text), redirects
}
