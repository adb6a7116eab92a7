package kafka

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/garnish/internal/config"
)

const clientSecret = "s3cret"

// logIn returns the first message of each of two logins, whose tokens come from an issuer on loopback.
func logIn(t *testing.T, issue http.HandlerFunc) (messages []string, err error) {
	t.Helper()
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		if id != "garnish" || secret != clientSecret || r.FormValue("scope") != "read write" {
			t.Errorf("the issuer got %q, %q and %v", id, secret, r.Form)
		}
		w.Header().Set("Content-Type", "application/json")
		issue(w, r)
	}))
	defer issuer.Close()
	mechanism := oauthMechanism(&config.SASL{TokenURL: issuer.URL, ClientID: "garnish", ClientSecret: clientSecret, Scope: "read write"})
	for range 2 {
		_, message, err := mechanism.Authenticate(t.Context(), "")
		if err != nil {
			return nil, err
		}
		messages = append(messages, string(message))
	}
	return messages, nil
}

func TestTokenIsKeptOnlyIfItHasALife(t *testing.T) {
	for life, want := range map[string]string{`,"expires_in":3600`: "t1", `,"expires_in":"3600"`: "t1", ``: "t2"} {
		var issued atomic.Int32
		messages, err := logIn(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"access_token":"t%d"%s}`, issued.Add(1), life)
		})
		if err != nil || !strings.Contains(messages[1], "Bearer "+want) {
			t.Errorf("with %q got %q, %v; want %s the second time", life, messages, err, want)
		}
	}
}

func TestIssuersOutageIsNoRefusal(t *testing.T) {
	answer := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"error_description":%q}`, clientSecret)
		}
	}
	for name, c := range map[string]struct {
		issue   http.HandlerFunc
		refused bool
	}{
		"wrong secret": {answer(http.StatusUnauthorized), true},
		"no token":     {answer(http.StatusOK), true},
		"down":         {answer(http.StatusBadGateway), false},
		"busy":         {answer(http.StatusTooManyRequests), false},
		"hangs up":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, false},
		"breaks off":   {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") }, false},
	} {
		_, err := logIn(t, c.issue)
		if err == nil || errors.Is(err, errTokenRefused) != c.refused || strings.Contains(err.Error(), clientSecret) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
