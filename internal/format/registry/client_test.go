package registry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
)

func decodeOnceAt(t *testing.T, url string) string {
	d, err := NewDecoder(&config.Registry{URL: url}, wait.Never, quiet)
	if err != nil {
		t.Fatal(err)
	}
	return outcome(d.Decode(t.Context(), "", debezium.Unzoned, unhex("00 00000001 0261"), nil, new(event.Arena)))
}

func serving(t *testing.T, status int, body string) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestANodeThatAnswersWithErrorsIsPassedOver(t *testing.T) {
	f, _ := newFake(t)
	if got := decodeOnceAt(t, serving(t, http.StatusServiceUnavailable, "")+","+f.cfg.URL); got != `{"zip":"a"}` {
		t.Errorf("got %s", got)
	}
}

func TestAnotherKindOfServerIsNoOutage(t *testing.T) {
	for _, body := range []string{"<html>Sign in</html>", "[1]", ""} {
		if got := decodeOnceAt(t, serving(t, http.StatusOK, body)); !strings.HasPrefix(got, "fatal") || !strings.Contains(got, "check kafka.registry.url") {
			t.Errorf("%q: got %s", body, got)
		}
	}
}

func TestASubjectThatCannotBeAskedForIsRefused(t *testing.T) {
	f, _ := newFake(t)
	if _, err := NewEncoder(t.Context(), f.cfg, config.Output{Subject: ".."}, wait.Never, quiet); !isRefusal(err) {
		t.Errorf("got %v", err)
	}
}
