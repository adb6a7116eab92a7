package server

import (
	"context"
	"net/http"
)

const (
	// maxAsking is how many questions of one kind may be under way or waiting.
	maxAsking = 1024
	// maxEnriching bounds the events, of up to maxBodyBytes each, that are in memory.
	maxEnriching = 64
)

// queued lets so many requests run at once. Those beyond wait their turn, up to maxAsking in all.
func queued(running int, next http.Handler) http.Handler {
	admitted := make(chan struct{}, maxAsking)
	places := make(chan struct{}, running)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case admitted <- struct{}{}:
			defer func() { <-admitted }()
		default:
			refuse(w, http.StatusTooManyRequests, tooManyRequests)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
			next.ServeHTTP(w, r.WithContext(ctx))
		case <-ctx.Done():
			refuse(w, http.StatusServiceUnavailable, tooManyRequests)
		}
	})
}
