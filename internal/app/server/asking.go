package server

import (
	"errors"
	"io"
	"net/http"
	"net/url"

	"example.com/garnish/internal/app/inspect/explain"
	"example.com/garnish/internal/app/monitor"
)

// asking is the part of the API that applications call for each of their own requests.
type asking struct {
	run    *monitor.Monitor
	sealer sealer
}

func (a asking) asker(query url.Values) *monitor.Asker {
	return &monitor.Asker{Monitor: a.run, Redirected: query.Has(redirectedParameter)}
}

func (a asking) features(r *http.Request) (features monitor.Features, status int, err error) {
	query, err := queryOf(r, "key", "at")
	if err != nil {
		return features, 0, err
	}
	at, err := timeOf(query.Get("at"))
	if err != nil {
		return features, 0, err
	}
	features, err = a.asker(query).Features(r.Context(), r.PathValue("step"), query["key"], at)
	return features, http.StatusOK, redirecting(err, r, query)
}

type enrichReply struct {
	Results []monitor.Result `json:"results"`
}

func (a asking) enrich(r *http.Request) (reply enrichReply, status int, err error) {
	query, err := queryOf(r, "input", "key")
	if err != nil {
		return reply, 0, err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return reply, 0, err
	}
	if query.Has(resumeParameter) {
		reply.Results, err = a.resume(r, query)
	} else {
		reply.Results, err = a.asker(query).Enrich(r.Context(), monitor.Question{Input: query.Get("input"), Key: query.Get("key"), Event: body})
	}
	if unfinished, ok := errors.AsType[*explain.UnfinishedError](err); ok {
		return reply, 0, a.handOver(unfinished, r, query)
	}
	return reply, http.StatusOK, err
}

func (a asking) resume(r *http.Request, query url.Values) ([]monitor.Result, error) {
	progress, err := a.sealer.open(query.Get(resumeParameter))
	if err != nil {
		return nil, err
	}
	return a.asker(query).Resume(r.Context(), progress)
}
