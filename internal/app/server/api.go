package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"example.com/garnish/internal/app/chronicle"
	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/config"
)

const (
	defaultPage    = 100
	maxPage        = 1000
	maxRulesListed = 50
	defaultRange   = "15m"
	// endPatience is short, since a browser has only a few connections for all its tabs.
	endPatience = 2 * time.Second
)

type api struct{ *monitor.Monitor }

func apiHandler(run *monitor.Monitor, token string) http.Handler {
	a := api{run}
	ask := asking{run: run, sealer: newSealer(token)}
	bounded := newBound()
	mux := http.NewServeMux()
	route := func(method, path string, handler http.Handler) {
		mux.Handle(method+" "+path, handler)
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", method)
			refuse(w, http.StatusMethodNotAllowed, "ask for this with "+method)
		})
	}
	route(http.MethodGet, "/api/status", bounded(answering(a.Redact, a.status)))
	route(http.MethodGet, "/api/history", bounded(answering(a.Redact, a.history)))
	route(http.MethodGet, "/api/end", answering(a.Redact, a.end))
	route(http.MethodGet, "/api/waiting", bounded(answering(a.Redact, a.waiting)))
	route(http.MethodGet, "/api/steps/{step}/waiting", bounded(answering(a.Redact, a.explainWaiting)))
	route(http.MethodGet, "/api/steps/{step}/lookup", bounded(answering(a.Redact, a.lookup)))
	route(http.MethodGet, "/api/tables/{table}/row", bounded(answering(a.Redact, a.row)))
	route(http.MethodPost, "/api/tables/{table}/reload", bounded(answering(a.Redact, a.reload)))
	route(http.MethodGet, "/api/steps/{step}/state", bounded(answering(a.Redact, a.state)))
	route(http.MethodGet, "/api/parked", bounded(answering(a.Redact, a.parked)))
	route(http.MethodPost, "/api/explain", bounded(answering(a.Redact, a.explain)))
	route(http.MethodGet, "/api/steps/{step}/features", queued(maxAsking, answering(a.Redact, ask.features)))
	route(http.MethodPost, "/api/enrich", timed(queued(maxEnriching, answering(a.Redact, ask.enrich))))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "under /api/ are status, history, end, tables/NAME/row, tables/NAME/reload, "+
			"steps/NAME/state, steps/NAME/features, steps/NAME/lookup, steps/NAME/waiting, waiting, parked, explain and enrich")
	})
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

// status lists only the rules that have failed or fired most.
func (a api) status(r *http.Request) (report.Status, int, error) {
	status := a.Status(r.Context())
	if status.Summary != nil {
		for i := range status.Summary.RuleSets {
			rules := &status.Summary.RuleSets[i].Rules
			slices.SortStableFunc(*rules, func(x, y report.Rule) int {
				return cmp.Or(cmp.Compare(y.Errors, x.Errors), cmp.Compare(y.Hits, x.Hits))
			})
			*rules = (*rules)[:min(len(*rules), maxRulesListed)]
		}
	}
	return status, http.StatusOK, nil
}

func (a api) history(r *http.Request) (chronicle.Range, int, error) {
	length, err := config.ParseDuration(cmp.Or(r.FormValue("range"), defaultRange))
	if err != nil || length <= 0 || length > chronicle.Day {
		return chronicle.Range{}, 0, requestError("range must be a duration such as 15m, and at most 24h")
	}
	return a.History(r.Context(), length), http.StatusOK, nil
}

type endReply struct {
	Ended *report.Reason `json:"ended"`
}

// end is how a page hears why the run has ended, since the server closes with it.
func (a api) end(r *http.Request) (endReply, int, error) {
	ctx, cancel := context.WithTimeout(r.Context(), endPatience)
	defer cancel()
	return endReply{a.AwaitEnd(ctx)}, http.StatusOK, nil
}

type waitingReply struct {
	Steps []monitor.WaitingKeys `json:"steps"`
}

func (a api) waiting(r *http.Request) (waitingReply, int, error) {
	steps, err := a.Waiting(r.Context())
	return waitingReply{steps}, http.StatusOK, err
}

func (a api) explainWaiting(r *http.Request) (*monitor.Explanation, int, error) {
	explanation, err := a.ExplainWaiting(r.Context(), r.PathValue("step"), r.FormValue("key"))
	return explanation, http.StatusOK, err
}

func (a api) lookup(r *http.Request) (report.Lookup, int, error) {
	way, err := strconv.Atoi(cmp.Or(r.FormValue("way"), "0"))
	if err != nil {
		return report.Lookup{}, 0, requestError("way must be 0 for the join's key, or the number of one of its alternates")
	}
	lookup, err := a.ExplainKey(r.PathValue("step"), way, r.URL.Query()["key"])
	return lookup, http.StatusOK, err
}

func (a api) row(r *http.Request) (row monitor.Row, status int, err error) {
	at, err := timeOf(r.FormValue("at"))
	if err != nil {
		return row, 0, err
	}
	row, err = a.Row(r.Context(), r.PathValue("table"), r.URL.Query()["key"], at)
	return row, http.StatusOK, err
}

type reloadReply struct {
	// Done is false if the reload is still to come, or under way.
	Done bool `json:"done"`
}

func (a api) reload(r *http.Request) (reloadReply, int, error) {
	err := a.Reload(r.Context(), r.PathValue("table"))
	if errors.Is(err, context.DeadlineExceeded) {
		return reloadReply{}, http.StatusAccepted, nil
	}
	return reloadReply{Done: true}, http.StatusOK, err
}

type stateReply struct {
	State json.RawMessage `json:"state"`
}

func (a api) state(r *http.Request) (stateReply, int, error) {
	state, err := a.State(r.Context(), r.PathValue("step"), r.URL.Query()["key"])
	return stateReply{state}, http.StatusOK, err
}

type parkedReply struct {
	Events []report.Parked `json:"events"`
	Next   string          `json:"next,omitempty"`
}

func (a api) parked(r *http.Request) (reply parkedReply, status int, err error) {
	limit, err := strconv.Atoi(cmp.Or(r.FormValue("limit"), strconv.Itoa(defaultPage)))
	if err != nil || limit < 1 || limit > maxPage {
		return reply, 0, requestError(fmt.Sprintf("limit must be from 1 to %d", maxPage))
	}
	var cursor monitor.Cursor
	if after := r.FormValue("after"); after != "" {
		text, err := base64.RawURLEncoding.DecodeString(after)
		if err == nil {
			err = json.Unmarshal(text, &cursor)
		}
		if err != nil {
			return reply, 0, requestError("after must be the next of an earlier reply")
		}
	}
	reply.Events, cursor, err = a.Parked(r.Context(), r.FormValue("step"), cursor, limit)
	if cursor != nil {
		text, _ := json.Marshal(cursor) // names and numbers always encode
		reply.Next = base64.RawURLEncoding.EncodeToString(text)
	}
	return reply, http.StatusOK, err
}

func (a api) explain(r *http.Request) (*monitor.Explanation, int, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, 0, err
	}
	query := r.URL.Query()
	explanation, err := a.Explain(r.Context(), monitor.Question{Input: query.Get("input"), Key: query.Get("key"), Event: body})
	return explanation, http.StatusOK, err
}
