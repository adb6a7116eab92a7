package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

// withParkedEvent returns a site that has written Ann, and has an event for b in its state.
func withParkedEvent(t *testing.T) *site {
	s := newSite(t)
	s.pipeline(followed, userLog, "wait: 1h")
	s.write("users.jsonl", row("a", "Ann"))
	s.send("b", "a")
	s.start("--until-end").Exit(0)
	s.expect("Ann")
	return s
}

func TestUntilEndKeepsWhatIsParked(t *testing.T) {
	s := withParkedEvent(t)
	if summary := s.summary(); summary.Parked != 1 || summary.Commits == 0 || summary.Stopped {
		t.Errorf("the summary is %+v", summary)
	}
	s.append("users.jsonl", row("b", "Bob"))
	s.append("events.jsonl", `{"user":`)
	s.start("--until-end").Exit(0)
	s.expect("Ann", "Bob")
	s.append("events.jsonl", "\"a\"}\n")
	s.start("--until-end").Exit(0)
	s.expect("Ann", "Bob", "Ann")
}

func TestSignalCommits(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			s.pipeline(followed, userLog, "wait: 1h")
			s.edit("inputs:", "commit_interval: 1h\ninputs:")
			s.write("users.jsonl", row("a", "Ann"))
			s.send("b", "a")
			s.start("--state", "state").expect("Ann")
			s.Signal(signal)
			s.Exit(0)
			if length, parked := s.committed("state"); length != s.size("out.jsonl") || !parked || !s.summary().Stopped {
				t.Errorf("%d bytes are committed, parked is %t, and the summary is %+v", length, parked, s.summary())
			}
		})
	}
}

func TestEndOfStandardInput(t *testing.T) {
	s := newSite(t)
	s.pipeline(`file: "-"`, userFile, "wait: 1h")
	s.write("users.jsonl", row("a", "Ann"))
	stdin := s.pipe()
	_, err := io.WriteString(stdin, events("b", "c", "a"))
	s.check(err)
	s.expect("Ann")
	s.replace("users.jsonl", row("b", "Bob"))
	s.check(stdin.Close())
	s.Exit(0)
	s.expect("Ann", "Bob", "unknown_key")
	if _, err := os.Stat(s.path(".garnish")); err == nil {
		t.Error("state was left behind")
	}
}

func TestPipedEventsDoNotOvertakeVersions(t *testing.T) {
	s := newSite(t)
	s.pipeline(`file: "-", time: ts`, userLog+", time: ts", "as_of: true")
	stdin := s.pipe()
	var want []string
	for i := range 100 {
		want = append(want, fmt.Sprint(i))
		s.append("users.jsonl", fmt.Sprintf("{\"id\":\"a\",\"name\":\"%d\",\"ts\":%[1]d}\n", i))
		_, err := fmt.Fprintf(stdin, "{\"user\":\"a\",\"ts\":%d}\n", i)
		s.check(err)
		s.expect(want...)
	}
}

func TestRotationBeforeTheFirstRecordLosesNothing(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userLog, "")
	s.write("users.jsonl", row("a", "Ann")+row("b", "Bob"))
	s.write("events.jsonl", "")
	s.start("--until-end").Exit(0)
	s.send("a")
	s.rename("events.jsonl", "events.jsonl.1")
	s.send("b")
	s.start("--until-end").Exit(0)
	s.expect("Ann", "Bob")
}

func TestBadFirstEventCanBeMended(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userLog, "")
	s.write("users.jsonl", row("a", "Ann"))
	s.write("events.jsonl", "{\"user\":a}\n")
	s.start().Exit(1, "events.jsonl:1")
	s.replace("events.jsonl", events("a"))
	s.start().expect("Ann")
}

func TestEditThatOrphansEventsIsRefused(t *testing.T) {
	const step = "join:users:user"
	s := withParkedEvent(t)
	check := func() *site {
		return s.launch(product.Command(s.dir, "check", "pipeline.yaml", "--state", ".garnish/pipeline"))
	}
	check().Exit(0)
	s.edit("wait: 1h", "")
	check().Exit(2, step)
	s.start().Exit(2, "--reset "+step)
	s.start("--reset", "join:users:usr").Exit(2, step)
	s.start("--until-end", "--reset", step).Exit(0)
	s.append("users.jsonl", row("b", "Bob"))
	s.start("--until-end").Exit(0)
	s.expect("Ann")
}

func TestResetActsOnce(t *testing.T) {
	s := withParkedEvent(t)
	s.send("c")
	s.start("--until-end", "--reset", "join:users:user").Exit(0)
	s.append("users.jsonl", row("b", "Bob")+row("c", "Cal"))
	s.start("--until-end", "--reset", "join:users:user").Exit(0, "does nothing now")
	s.expect("Ann", "Cal")
}

func TestHarmlessEditsKeepEverything(t *testing.T) {
	for name, edit := range map[string][2]string{
		"a step in front":   {"steps:\n", "steps:\n  - set: {x: 1}\n"},
		"another wait":      {"wait: 1h", "wait: {for: 2h, max_per_key: 5}"},
		"a renamed output":  {"out:", "enriched:"},
		"a renamed input":   {"events:", "orders:"},
		"the table's rows":  {"key: id", "key: id, where: name != nil"},
		"a name for a step": {"  - join", "  - name: join:users:user\n    join"},
	} {
		t.Run(name, func(t *testing.T) {
			s := withParkedEvent(t)
			s.edit(edit[0], edit[1])
			s.append("users.jsonl", row("b", "Bob"))
			s.start("--until-end").Exit(0)
			s.expect("Ann", "Bob")
		})
	}
}

func TestReturnToAnEarlierOutputKeepsIt(t *testing.T) {
	s := withParkedEvent(t)
	s.edit("out.jsonl", "other.jsonl")
	s.start("--until-end").Exit(0)
	s.edit("other.jsonl", "out.jsonl")
	s.append("users.jsonl", row("b", "Bob"))
	s.start("--until-end").Exit(0)
	s.expect("Ann", "Bob")
}

func TestResetTableReportsItsBadRowsAnew(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userLog, "")
	s.edit("outputs:", "on_error: errors\noutputs:\n  errors: {file: errors.jsonl}")
	s.write("users.jsonl", row("a", "Ann")+"first\n")
	s.start("--until-end").Exit(0)
	s.replace("users.jsonl", row("a", "Ann")+"second\n")
	s.start("--until-end", "--reset", "users").Exit(0)
	if got := s.read("errors.jsonl"); strings.Count(got, "\n") != 2 || !strings.Contains(got, "second") {
		t.Errorf("the errors are\n%s", got)
	}
}

// A limit on the size of files stands in for a full disk: a write is cut short, and the next fails.
func TestF25FullDisk(t *testing.T) {
	for name, c := range map[string]struct{ rows, blamed string }{
		"output": {row("a", "Ann"), "out.jsonl"},
		"state":  {"", "state in"},
	} {
		t.Run(name, func(t *testing.T) {
			const count = 20_000
			s := newSite(t)
			s.pipeline(followed, userLog, "wait: 1h")
			s.write("users.jsonl", c.rows)
			s.write("events.jsonl", lines(count, func(i int) string { return fmt.Sprintf("{\"user\":\"a\",\"n\":%d}\n", i) }))
			limited := exec.Command("sh", append([]string{"-c", `ulimit -f 200 && exec "$@"`, "sh"}, s.command().Args...)...)
			limited.Dir = s.dir
			s.launch(limited).Exit(1, c.blamed)
			s.append("users.jsonl", row("a", "Ann"))
			s.start("--until-end").Exit(0)
			if s.read("out.jsonl") != lines(count, func(i int) string { return fmt.Sprintf("{\"user\":\"a\",\"n\":%d,\"name\":\"Ann\"}\n", i) }) {
				t.Error("the run did not resume cleanly")
			}
		})
	}
}

func TestF25FullDeviceCommitsNothing(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	s := withParkedEvent(t)
	s.append("users.jsonl", row("b", "Bob"))
	s.edit("out.jsonl", "/dev/full")
	s.start().Exit(1, "the disk is full")
	s.edit("/dev/full", "out.jsonl")
	s.start().expect("Ann", "Bob")
}

func TestF25OneStateForTwoProcesses(t *testing.T) {
	s := withParkedEvent(t)
	s.start().answers("a", "Ann")
	product.Start(t, s.command()).Exit(1, "in use by another run")
	product.Start(t, s.command("--state", "other")).Exit(1, "another process")
	s.append("users.jsonl", row("b", "Bob"))
	s.expect("Ann", "Ann", "Bob")
}

func TestF25OutputThatIsRead(t *testing.T) {
	s := withParkedEvent(t)
	s.check(os.Symlink("users.jsonl", s.path("link.jsonl")))
	before, last := []string{s.read("events.jsonl"), s.read("users.jsonl")}, "{file: out.jsonl}"
	for _, output := range []string{"{file: events.jsonl}", "{file: link.jsonl}"} {
		s.edit(last, output)
		s.start().Exit(2, "would overwrite")
		last = output
	}
	if !slices.Equal(before, []string{s.read("events.jsonl"), s.read("users.jsonl")}) {
		t.Error("a source was changed")
	}
}
