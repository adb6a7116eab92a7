//go:build services

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

func TestOperatingOnKafka(t *testing.T) {
	s := newKafkaSite(t)
	s.create(2, "events", "out")
	s.create(1, "users")
	s.joinTopics("")
	s.edit(".users}", ".users, sharded: true}")
	s.edit("fields: [name]}", "fields: [name], wait: 1h}\n  - {name: visits, features: {key: name, compute: {n: {fn: count}}}}")
	s.Produce(s.topic("users"), testkit.Record(0, "a", `{"name":"Ann"}`))
	s.Produce(s.topic("events"), testkit.Record(0, "", `{"user":"a"}`), testkit.Record(1, "", `{"user":"b"}`))

	s.start("--listen", "0").AwaitLog("the dashboard is at")
	url := dashboardAddress.FindString(s.Log())
	for _, ask := range []struct{ path, want string }{
		{"readyz", "ok"},
		{"api/parked", `"keys":\["b"\]`},
		{"api/tables/users/row?key=a", `"Ann"`},
		{"api/tables/users/row?key=b", `unknown_key`},
		{"api/steps/visits/state?key=Ann", `"state":\{`},
		{"metrics", fmt.Sprintf(`garnish_lag_records\{partition="1",.*topic=%q\} 0`, s.topic("events"))},
		{"metrics", `garnish_parked_events\{.*\} 1`},
		{"metrics", `garnish_table_rows\{table="users"\} 1`},
		{"metrics", `garnish_commit_seconds_count [1-9]`},
	} {
		s.Await(ask.path+" to have "+ask.want, func() bool {
			_, reply := s.request(http.MethodGet, url+ask.path, "", "")
			return regexp.MustCompile(ask.want).MatchString(reply)
		})
	}
	if status, reply := s.request(http.MethodPost, url+"api/explain", `{"user":"A"}`, ""); status != http.StatusConflict || !strings.Contains(reply, "garnish explain") {
		t.Errorf("explaining against shards gave %d %s", status, reply)
	}
	answer, err := product.Command(s.dir, "explain", "pipeline.yaml", "--event", `{"user":"A"}`).CombinedOutput()
	if err != nil || !strings.Contains(string(answer), `key "a" differs in case`) {
		t.Errorf("garnish explain gave %v:\n%s", err, answer)
	}
	s.Stop()
}
