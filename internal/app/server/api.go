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

	"example.com/garnish/internal/app/monitor"
	"example.com/garnish/internal/base/report"
)

const (
	defaultPage    = 100
	maxPage        = 1000
	maxRulesListed = 50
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
	route(http.MethodGet, "/api/tables/{table}/row", bounded(answering(a.Redact, a.row)))
	route(http.MethodPost, "/api/tables/{table}/reload", bounded(answering(a.Redact, a.reload)))
	route(http.MethodGet, "/api/steps/{step}/state", bounded(answering(a.Redact, a.state)))
	route(http.MethodGet, "/api/parked", bounded(answering(a.Redact, a.parked)))
	route(http.MethodPost, "/api/explain", bounded(answering(a.Redact, a.explain)))
	route(http.MethodGet, "/api/steps/{step}/features", queued(maxAsking, answering(a.Redact, ask.features)))
	route(http.MethodPost, "/api/enrich", timed(queued(maxEnriching, answering(a.Redact, ask.enrich))))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "under /api/ are status, tables/NAME/row, tables/NAME/reload, steps/NAME/state, steps/NAME/features, parked, explain and enrich")
	})
	return http.MaxBytesHandler(mux, maxBodyBytes)
}

// status lists only the rules that have fired or failed most.
func (a api) status(r *http.Request) (report.Status, int, error) {
	status := a.Status(r.Context())
	if status.Summary != nil {
		for i := range status.Summary.RuleSets {
			rules := &status.Summary.RuleSets[i].Rules
			slices.SortStableFunc(*rules, func(x, y report.Rule) int { return cmp.Compare(y.Hits+y.Errors, x.Hits+x.Errors) })
			*rules = (*rules)[:min(len(*rules), maxRulesListed)]
		}
	}
	return status, http.StatusOK, nil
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
