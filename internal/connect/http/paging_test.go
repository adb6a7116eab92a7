package http

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
)

func TestPagesThatTheBodyNames(t *testing.T) {
	const both = `{"id":1}{"id":2}`
	for name, c := range map[string]struct {
		next, param string
		pages       map[string]string // by query
		want        string            // the rows, or part of the error
	}{
		"a URL": {"links.next", "", map[string]string{
			"n=1": `{"links":{"next":"?p=2"},"data":[{"id":1}]}`, "p=2": `{"data":[{"id":2}],"links":{"next":null}}`}, both},
		"a name with a dot": {"@odata.nextLink", "", map[string]string{
			"n=1": "{\n\"data\": [{\"id\":1}],\n\"@odata.nextLink\": \"/?p=2\"\n}", "p=2": `{"data":[{"id":2}]}`}, both},
		"cursors, past an empty page": {"cursor", "after", map[string]string{
			"n=1": `{"data":[{"id":1}],"cursor":"a&b"}`, "n=1&after=a%26b": `{"data":[],"cursor":7}`, "n=1&after=7": `{"data":[{"id":2}],"cursor":""}`}, both},
		"a feed that keeps its cursor": {"cursor", "after", map[string]string{
			"n=1": `{"data":[{"id":1},{"id":2}],"cursor":"a"}`, "n=1&after=a": `{"data":[],"cursor":"a"}`}, both},
		"the last row's id": {"data.-1.id", "after", map[string]string{
			"n=1": `{"data":[{"id":1}],"has_more":true}`, "n=1&after=1": `{"data":[{"id":2}],"has_more":false}`}, both},
		"the flag of another list": {"next", "", map[string]string{
			"n=1": `{"data":[{"id":1}],"tags":{"has_more":false},"next":"?p=2"}`, "p=2": `{"data":[{"id":2}],"meta":{"has_more":false},"next":"?n=1"}`}, both},
		"an empty link":          {"", "", map[string]string{"n=1": `{"data":[{"id":1},{"id":2}],"links":{"next":{"href":null}}}`}, both},
		"a total that fits":      {"", "", map[string]string{"n=1": `{"data":[{"id":1},{"id":2}],"total":2,"limit":2,"offset":"0"}`}, both},
		"a total that is a sum":  {"", "", map[string]string{"n=1": `{"data":[{"id":1},{"id":2}],"total":950}`}, both},
		"a total past the limit": {"", "", map[string]string{"n=1": `{"data":[{"id":1}],"total":2,"limit":1}`}, `"total" says`},
		"a cursor named offset":  {"", "", map[string]string{"n=1": `{"data":[],"offset":"itr/rec"}`}, `"offset" says`},
		"not the last":           {"", "", map[string]string{"n=1": `{"data":[],"isLast":false}`}, `"isLast" says`},
		"a list of links":        {"", "", map[string]string{"n=1": `{"data":[],"links":[{"rel":"next","href":"?p=2"}]}`}, `"links" says`},
		"a last page of 204":     {"next", "", map[string]string{"n=1": `{"data":[{"id":1},{"id":2}],"next":"?end"}`}, both},
		"one page on purpose":    {"none", "", map[string]string{"n=1": `{"data":[{"id":1},{"id":2}],"next":"?p=2"}`}, both},
		"no sign of more":        {"", "", map[string]string{"n=1": `{"data":[{"id":1},{"id":2}],"next":null,"total_pages":1,"next_update":"soon"}`}, both},
		"more, and no next":      {"", "", map[string]string{"n=1": `{"data":[],"meta":{"next_cursor":"a"}}`}, `"meta.next_cursor" says that there are more pages; set http.next`},
		"a flag, and no next":    {"", "", map[string]string{"n=1": `{"data":[],"hasMore":true}`}, "set http.next"},
		"a misspelt next":        {"nxt", "", map[string]string{"n=1": `{"data":[],"next":"?p=2"}`}, `has no "nxt"`},
		"a cursor for a URL":     {"next", "", map[string]string{"n=1": `{"data":[],"next":"abc"}`}, "set http.cursor_param"},
		"a loop":                 {"next", "", map[string]string{"n=1": `{"data":[{"id":1}],"next":"?n=1"}`}, "loop"},
	} {
		address := listen(t, func(w http.ResponseWriter, r *http.Request) {
			if body, ok := c.pages[r.URL.RawQuery]; ok {
				fmt.Fprint(w, body)
			} else {
				w.WriteHeader(http.StatusNoContent)
			}
		})
		s, err := New("table t", config.Source{HTTP: &config.HTTP{URL: address + "/?n=1", Rows: "data", Next: c.next, CursorParam: c.param}}, nil, true)
		if err != nil {
			t.Fatal(err)
		}
		got, _, err := readAll(t, s, source.Position{})
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
		s.Close()
	}
}

func TestAUsedUpRateLimitIsAnOutage(t *testing.T) {
	reset := fmt.Sprint(time.Now().Add(time.Hour).Unix())
	_, _, err := readAll(t, serve(t, "/", "", reply(403, "{}", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset)), source.Position{})
	if outage, ok := errors.AsType[*connector.OutageError](err); !ok || outage.RetryAfter < time.Minute || outage.RetryAfter > time.Hour {
		t.Errorf("got %#v", err)
	}
}
