package e2e

import (
	"database/sql"
	"net/http"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

const correctedEvents = "time: ts, correct: {id: id, for: 7d}"

func order(id, user string) string {
	return `{"id":` + id + `,"ts":"2024-05-01T10:00:00Z","user":"` + user + "\"}\n"
}

func TestCorrectionsReachADatabaseThroughReloadsAndKills(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed+", "+correctedEvents, "file: users.jsonl, key: id, max_shrink: 100%", "on_miss: drop")
	s.edit("{file: out.jsonl}", `{sql: {url: "sqlite:db", table: orders}, key: id}`)
	db, err := sql.Open("sqlite", s.path("db")+"?_pragma=busy_timeout(60000)")
	s.check(err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "create table orders (id integer primary key, ts text, user text, name text)")
	s.check(err)
	await := func(want string) {
		t.Helper()
		s.Await("the rows "+want, func() bool {
			var got string
			s.check(db.QueryRowContext(t.Context(), "select coalesce(group_concat(id || name, ' ' order by id), '') from orders").Scan(&got))
			return got == want
		})
	}

	s.write("users.jsonl", row("a", "Ann")+row("b", "Bo"))
	s.write("events.jsonl", order("1", "a")+order("2", "b")+order("3", "c"))
	s.start()
	await("1Ann 2Bo")
	s.replace("users.jsonl", row("a", "Anna")+row("c", "Cy"))
	await("1Anna 3Cy")
	s.Kill()

	s.replace("users.jsonl", row("b", "Bob")+row("c", "Cy"))
	s.start("--listen", "0")
	await("2Bob 3Cy")
	const why = `because the row of table users for \"b\" arrived`
	s.AwaitLog("the dashboard is at")
	_, reply := s.request(http.MethodPost, dashboardAddress.FindString(s.Log())+"api/explain", order("2", "b"), "")
	if !strings.Contains(reply, "revision 2 was made") || !strings.Contains(reply, why) {
		t.Errorf("the running pipeline explains: %s", reply)
	}
	s.Stop()
}

func TestAFiniteRunCorrectsTheOneBeforeIt(t *testing.T) {
	s := newSite(t)
	s.pipeline("file: events.jsonl, "+correctedEvents, "file: users.jsonl, key: id, max_shrink: 100%", "on_miss: drop")
	s.edit("out.jsonl", "out.csv")
	s.write("users.jsonl", row("a", "Ann")+row("b", "Bo")+row("c", "Cy"))
	s.write("events.jsonl", order("1", "a")+order("2", "b")+order("3", "c"))
	s.start("--state", "state").Exit(0)
	s.write("users.jsonl", row("a", "Anna")+row("c", "Cy"))
	s.start("--state", "state").Exit(0, "1 deleted, 2 revised")
	s.start("--state", "state").Exit(0)
	got := strings.ReplaceAll(s.read("out.csv"), "2024-05-01T10:00:00Z,", "")
	first, corrections, _ := strings.Cut(got, "3,c,Cy,,\n")
	if first != "id,ts,user,name,_revision,_deleted\n1,a,Ann,,\n2,b,Bo,,\n" || len(corrections) != len("1,a,Anna,1,\n2,b,Bo,1,true\n") ||
		!strings.Contains(corrections, "1,a,Anna,1,\n") || !strings.Contains(corrections, "2,b,Bo,1,true\n") {
		t.Errorf("got\n%s", got)
	}

	explanation, err := product.Command(s.dir, "explain", "pipeline.yaml", "--state", "state", "--event", order("1", "a")).Output()
	s.check(err)
	if !strings.Contains(string(explanation), `because the row of table users for "a" changed`+"\n"+`    ~ name: "Ann" -> "Anna"`) {
		t.Errorf("explain says\n%s", explanation)
	}
}
