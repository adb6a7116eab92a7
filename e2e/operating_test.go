package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/testkit/product"
)

var dashboardAddress = regexp.MustCompile(`http://127\.0\.0\.1:\d+/`)

func (s *site) request(method, url, body, token string) (status int, reply string) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))
	s.check(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.check(err)
	return response.StatusCode, string(text)
}

// status asks a run that was started with --listen how it stands.
func (s *site) status() (status report.Status) {
	s.AwaitLog("the dashboard is at")
	_, reply := s.request(http.MethodGet, dashboardAddress.FindString(s.Log())+"api/status", "", "")
	s.check(json.Unmarshal([]byte(reply), &status))
	return status
}

// awaitLoad waits until the first table has been read from start to end since the call.
func (s *site) awaitLoad() {
	s.t.Helper()
	called := time.Now()
	s.Await("a load of the table", func() bool {
		tables := s.status().Tables
		return len(tables) > 0 && tables[0].CurrentAsOf.After(called)
	})
}

func TestListenWithTokenAndJSONLogs(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userLog, "")
	s.write("users.jsonl", row("a", "Ann"))
	s.write("token", "open-sesame\n")
	s.send("a")
	s.start("--listen", "0.0.0.0:0").Exit(2, "set GARNISH_TOKEN")
	s.start("--log-format", "xml").Exit(2, "give text or json")

	s.start("--listen", "0", "--token-file", "token", "--log-format", "json").expect("Ann")
	s.AwaitLog("the dashboard is at")
	url := dashboardAddress.FindString(s.Log()) + "api/tables/users/row?key=a"
	refused, _ := s.request(http.MethodGet, url, "", "guess")
	if _, reply := s.request(http.MethodGet, url, "", "open-sesame"); refused != http.StatusUnauthorized || !strings.Contains(reply, "Ann") {
		t.Errorf("a wrong token gave %d, and the right one %s", refused, reply)
	}
	s.Stop()
	log := s.Log()
	s.append("events.jsonl", "{]\n")
	s.start("--log-format", "json").Exit(1, `"level":"ERROR"`, "events.jsonl:2")
	for line := range strings.Lines(log + s.Log()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "open-sesame") {
			t.Errorf("the log has %s", line)
		}
	}
	if !strings.Contains(log, `"summary":{"pipeline"`) {
		t.Errorf("the log has no summary: %s", log)
	}
}

// The demo is also what the manual's requests are tried on.
func TestDemo(t *testing.T) {
	s, temporary := newSite(t), t.TempDir()
	stdout, err := os.Create(s.path("stdout"))
	s.check(err)
	defer stdout.Close()
	command := product.Command(s.dir, "demo", "--listen", "0")
	command.Stdout, command.Env = stdout, append(command.Env, "TMPDIR="+temporary)
	s.launch(command).Await("the address", func() bool { return dashboardAddress.MatchString(s.read("stdout")) })
	url := dashboardAddress.FindString(s.read("stdout"))
	for _, busy := range []string{`rule_hits_total{rule="gold-customer".*} [1-9]`, `join_waited_total{step="join customers".*} [1-9]`} {
		s.Await(busy, func() bool {
			_, metrics := s.request(http.MethodGet, url+"metrics", "", "")
			return regexp.MustCompile(busy).MatchString(metrics)
		})
	}

	manual, err := os.ReadFile("../docs/operating.md")
	s.check(err)
	examples := regexp.MustCompile(`(?m)^curl '?localhost:8080/([^' \n]*)'?( -d '(.*)')?$`).FindAllStringSubmatch(string(manual), -1)
	if len(examples) < 4 {
		t.Errorf("the manual has %d requests", len(examples))
	}
	for _, example := range examples {
		method := http.MethodGet
		if example[2] != "" {
			method = http.MethodPost
		}
		if status, reply := s.request(method, url+example[1], example[3], ""); status/100 != 2 {
			t.Errorf("%s gave %d %s", example[0], status, reply)
		}
	}

	s.Stop()
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v (%v)", left, err)
	}
}
