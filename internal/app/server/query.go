package server

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// queryOf refuses what URL.Query would leave out, since a key that went missing would change the question.
func queryOf(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, requestError("the parameters must be URL-encoded: " + err.Error())
	}
	for name := range query {
		if !slices.Contains(known, name) && name != redirectedParameter && name != resumeParameter {
			return nil, requestError(fmt.Sprintf("there is no parameter %q; there are %s", name, strings.Join(known, " and ")))
		}
	}
	return query, nil
}

// timeOf returns zero for "". A space can only be the plus of an offset that was not escaped.
func timeOf(text string) (at time.Time, err error) {
	if text == "" {
		return at, nil
	}
	at, err = time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil {
		return at, requestError("at must be a time such as 2024-05-01T00:00:00Z")
	}
	return at, nil
}
