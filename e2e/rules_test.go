package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

// compiling has the table logic set the name of each event in one step.
func (s *site) compiling(table, step string) {
	s.write("pipeline.yaml", fmt.Sprintf(`inputs:
  events: {%s}
tables:
  logic: {%s, key: id}
steps:
  - %s
outputs:
  out: {file: out.jsonl, default: true}
`, followed, table, step))
}

const (
	applyRules = "rules: {table: logic}"
	brokenRule = `rule "r": when, column 6: unexpected =`
)

func ruleRow(when, name string) string {
	return fmt.Sprintf(`{"id":"r","when":%q,"set":{"name":"'%s'"}}`+"\n", when, name)
}

func TestRulesChangeInEveryKindOfTable(t *testing.T) {
	t.Parallel()
	file := func(s *site) func(when, name string) {
		return func(when, name string) { s.replace("rules.jsonl", ruleRow(when, name)) }
	}
	for kind, open := range map[string]func(*site) (table string, publish func(when, name string)){
		"file": func(s *site) (string, func(string, string)) { return "file: rules.jsonl", file(s) },
		"log": func(s *site) (string, func(string, string)) {
			return "file: rules.jsonl, follow: true", func(when, name string) { s.append("rules.jsonl", ruleRow(when, name)) }
		},
		"url": func(s *site) (string, func(string, string)) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, s.read("rules.jsonl")) }))
			s.t.Cleanup(server.Close)
			return fmt.Sprintf("http: {url: %q}, format: jsonl, refresh: 50ms", server.URL), file(s)
		},
		"query": func(s *site) (string, func(string, string)) {
			db, err := sql.Open("sqlite", s.path("rules.db")+"?_pragma=busy_timeout(60000)")
			s.check(err)
			s.t.Cleanup(func() { db.Close() })
			_, err = db.Exec(`create table rules (id text primary key, "when" text, "set" text, enabled integer, "drop" integer)`)
			s.check(err)
			return `sql: {url: "sqlite:rules.db", query: "select * from rules"}, refresh: 50ms`, func(when, name string) {
				_, err := db.Exec(`replace into rules values ('r', ?, ?, 1, 0)`, when, fmt.Sprintf(`{"name": "'%s'"}`, name))
				s.check(err)
			}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			s := newSite(t)
			table, publish := open(s)
			s.compiling(table, applyRules)
			publish("true", "first")
			s.start().answers("a", "first")
			publish("user == 'a'", "second") // no rule has named this field before
			s.comesToAnswer("a", "second")
			s.answers("b", "")
			publish("user = 'a'", "broken")
			s.AwaitLog(brokenRule)
			s.answers("a", "second")
			s.Stop()
			before := s.summary().RuleSets[0]
			if before.Refused == 0 || !strings.Contains(before.LastRefusal, brokenRule) || before.Rules[0].Hits != before.Events-1 {
				t.Errorf("got %+v", before)
			}
			if kind != "log" {
				s.start().Exit(1, brokenRule)
				publish("user == 'a'", "second")
			}
			s.start().answers("a", "second")
			s.Stop()
			if after := s.summary().RuleSets[0]; after.Version != before.Version {
				t.Errorf("the version was %s, and is %s", before.Version, after.Version)
			}
		})
	}
}

func TestKeptRulesAreJudgedAnewWhenOutputsChange(t *testing.T) {
	const other = "outputs:\n  other: {file: other.jsonl}\n"
	s := newSite(t)
	s.compiling("file: rules.jsonl, follow: true", applyRules)
	s.write("rules.jsonl", ruleRow("true", "first")+`{"id":"r","route":"other"}`+"\n")
	s.start().answers("a", "first")
	s.Stop()
	s.edit("outputs:\n", other)
	s.start().send("a")
	s.Await("the routed event", func() bool { return s.size("other.jsonl") > 0 })
	s.Stop()
	s.edit(other, "outputs:\n")
	s.start().answers("a", "first")
	s.AwaitLog(`there is no output "other"`)
}

func TestWordsThatDoNotFitAreRefused(t *testing.T) {
	t.Parallel()
	word := func(text string) string { return fmt.Sprintf(`{"id":%q}`+"\n", text) }
	large := word("bo") + lines(400, func(i int) string { return word(fmt.Sprint(i, strings.Repeat("-", 1000))) })
	for kind, table := range map[string]string{"snapshot": "file: words.jsonl", "log": "file: words.jsonl, follow: true"} {
		t.Run(kind, func(t *testing.T) {
			s := newSite(t)
			s.compiling(table, "join: {table: logic, key: user, match: words}\n  - set: {name: \"join(logic, '+')\"}")
			s.write("words.jsonl", word("ann"))
			s.start("--memory-limit", "64MiB").answers("ann and cy", "ann")
			s.append("words.jsonl", word("cy"))
			s.comesToAnswer("ann and cy", "ann+cy")
			s.append("words.jsonl", large)
			s.AwaitLog("its index must fit in memory")
			s.answers("ann and cy", "ann+cy")
			s.Stop()
			s.start("--memory-limit", "64MiB").Exit(1, "its index must fit in memory")
		})
	}
}

// transcript returns what an example's README shows after a command, up to the next.
func (s *site) transcript(example, command string) string {
	readme, err := os.ReadFile("../examples/" + example + "/README.md")
	s.check(err)
	_, shown, _ := strings.Cut(string(readme), command+"\n")
	shown, _, _ = strings.Cut(shown, "```")
	shown, _, _ = strings.Cut(shown, "$ ")
	return shown
}

func TestRulesExamplesMatchTheirReadmes(t *testing.T) {
	for _, example := range []string{"fraud-rules", "rules-that-remember"} {
		t.Run(example, func(t *testing.T) {
			s := newSite(t)
			s.check(os.CopyFS(s.dir, os.DirFS("../examples/"+example)))
			got, err := product.Command(s.dir, "run", "pipeline.yaml", "--quiet").Output()
			s.check(err)
			if review := s.read("review.jsonl"); string(got) != s.transcript(example, "--quiet") || review != s.transcript(example, "cat review.jsonl") {
				t.Errorf("%s printed\n%s\nand wrote\n%s", example, got, review)
			}
			s.check(product.Command(s.dir, "test", "pipeline.yaml").Run())
		})
	}
}

func TestChangingLogExampleMatchesItsReadme(t *testing.T) {
	s := newSite(t)
	var got strings.Builder
	script, garnish := exec.Command("../examples/changing-log/run.sh"), s.command()
	script.Stdout, script.Env = &got, garnish.Env
	script.Env = append(script.Env, "GARNISH="+garnish.Path)
	s.launch(script).Exit(0)
	if got.String() != s.transcript("changing-log", "run.sh") {
		t.Errorf("the example printed\n%s", &got)
	}
}
