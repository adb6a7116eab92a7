package garnish_test

import (
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

// addressLog passes on the address in the line of a log that has one.
type addressLog chan string

func (l addressLog) Write(line []byte) (int, error) {
	if address := regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).Find(line); address != nil {
		l <- string(address)
	}
	return len(line), nil
}

func TestListenServesWhileTheRunLasts(t *testing.T) {
	pipeline, err := garnish.Parse([]byte(`inputs: {orders: {file: "-"}}`), "pipeline.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pipeline.Run(t.Context(), garnish.Options{Listen: "0.0.0.0:0"}); err == nil || !strings.Contains(err.Error(), "needs a token") {
		t.Errorf("a public address without a token gave %v", err)
	}

	stdin, events := io.Pipe()
	addresses := make(addressLog, 1)
	var run sync.WaitGroup
	run.Go(func() {
		defer close(addresses)
		options := garnish.Options{Listen: ":0", Token: "open-sesame", Stdin: stdin, Logger: slog.New(slog.NewTextHandler(addresses, nil))}
		if _, err := pipeline.Run(t.Context(), options); err != nil {
			t.Error(err)
		}
	})
	end := func() { _ = events.Close(); run.Wait() }
	defer end()
	address := <-addresses
	status := func(path, token string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.SetBasicAuth("me", token)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		defer reply.Body.Close()
		return reply.StatusCode
	}
	testkit.Eventually(t, "the run to be ready", func() bool { return status("readyz", "") == http.StatusOK })
	if wrong, right := status("metrics", "guess"), status("metrics", "open-sesame"); wrong != http.StatusUnauthorized || right != http.StatusOK {
		t.Errorf("a wrong token gave %d, and the right one %d", wrong, right)
	}
	if end(); status("readyz", "") == http.StatusOK {
		t.Error("it is still served after the run")
	}
}
