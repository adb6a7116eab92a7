package http

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/config"
)

// A server that takes each key once has each event once, though every fifth request fails.
func TestWebhookConforms(t *testing.T) {
	const refused = `{"id":0}`
	connectortest.TestDestination(t, func(t *testing.T) connectortest.Destination {
		var mu sync.Mutex
		var requests int
		taken := map[string][]json.RawMessage{}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var batch []json.RawMessage
			err := json.NewDecoder(r.Body).Decode(&batch)
			mu.Lock()
			defer mu.Unlock()
			requests++
			switch {
			case requests%5 == 0:
				w.WriteHeader(http.StatusBadGateway)
			case err != nil, slices.ContainsFunc(batch, func(e json.RawMessage) bool { return string(e) == refused }):
				w.WriteHeader(http.StatusBadRequest)
			default:
				taken[r.Header.Get(idempotencyKey)] = batch
			}
		}))
		t.Cleanup(server.Close)
		return connectortest.Destination{
			New: func() connector.Destination {
				hook, err := NewWebhook(config.Webhook{URL: server.URL, Batch: 4, Concurrency: 2, Timeout: time.Minute})
				if err != nil {
					t.Error(err)
				}
				return hook
			},
			Visible: func() (events [][]byte) {
				mu.Lock()
				defer mu.Unlock()
				for _, batch := range taken {
					for _, event := range batch {
						events = append(events, event)
					}
				}
				return events
			},
			Refused: []byte(refused),
		}
	})
}
