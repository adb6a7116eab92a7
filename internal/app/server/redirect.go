package server

import (
	"errors"
	"net/http"
	"net/url"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/monitor"
)

// The parameters that a redirect adds.
const (
	redirectedParameter = "redirected"
	resumeParameter     = "resume"
)

// redirectError sends a request to another instance.
type redirectError struct {
	error
	location string
}

// handOver has the client carry what has been worked out here to the next instance. If
// that is too much for an address, it can be left out while no state has gone into it.
func (a asking) handOver(unfinished *explain.UnfinishedError, r *http.Request, query url.Values) error {
	sealed := a.sealer.seal(unfinished.Progress)
	switch {
	case len(sealed) <= maxSealedBytes:
		query.Set(resumeParameter, sealed)
	case unfinished.Visited || query.Has(resumeParameter):
		return tooLargeError{unfinished}
	}
	return redirecting(unfinished, r, query)
}

type tooLargeError struct{ cause error }

func (e tooLargeError) Error() string {
	return "the event needs keys on several instances, and is too large to be redirected between them; send fewer fields (" + e.cause.Error() + ")"
}

func (e tooLargeError) Unwrap() error { return e.cause }

// redirecting returns any other error than that of a key at a known address as it is.
func redirecting(err error, r *http.Request, query url.Values) error {
	elsewhere, ok := errors.AsType[*monitor.ElsewhereError](err)
	if !ok {
		return err
	}
	base, invalid := ParseAdvertised(elsewhere.Address)
	if invalid != nil {
		return err
	}
	query.Set(redirectedParameter, "1")
	return redirectError{error: err, location: base + r.URL.EscapedPath() + "?" + query.Encode()}
}
