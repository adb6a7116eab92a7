package e2e

import (
	"fmt"
	"os"
	"testing"
)

func TestStateInUseIsRefused(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userLog, "wait: 1h")
	s.write("users.jsonl", row("a", "Al"))
	s.send("a")
	s.start().expect("Al")
	for _, args := range [][]string{{"savepoint", "pipeline.yaml", "never"}, {"state", "export", "pipeline.yaml"}, {"state", "import", "pipeline.yaml"}} {
		s.garnish(args...).Exit(1, "in use by a run")
	}
}

func TestARestoreThatIsKilledIsDoneAgain(t *testing.T) {
	const parked = 30_000
	s := newSite(t)
	s.pipeline(followed, userLog, "wait: 1h")
	s.write("users.jsonl", "")
	s.write("events.jsonl", lines(parked, func(i int) string { return events(fmt.Sprint(i)) }))
	s.start("--until-end").Exit(0)
	s.garnish("savepoint", "pipeline.yaml", "savepoint").Exit(0)
	s.check(os.RemoveAll(s.path(".garnish")))
	s.start("--from", "savepoint").AwaitLog("starting from the savepoint")
	s.Kill()
	s.write("users.jsonl", lines(parked, func(i int) string { return row(fmt.Sprint(i), fmt.Sprint("u", i)) }))
	s.start("--from", "savepoint", "--until-end").Exit(0)
	want := make([]string, parked)
	for i := range want {
		want[i] = fmt.Sprint("u", i)
	}
	s.expect(want...)
}
