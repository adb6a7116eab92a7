package e2e

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const userFile = "file: users.jsonl, key: id"

func users(count int, name string) string {
	return lines(count, func(i int) string { return row(fmt.Sprint(i), name) })
}

func TestTableFileIsReloaded(t *testing.T) {
	for name, change := range map[string]func(s *site, text string){
		"replaced":           func(s *site, text string) { s.replace("users.jsonl", text) },
		"rewritten in place": func(s *site, text string) { s.write("users.jsonl", text) },
		"swapped behind a link": func(s *site, text string) {
			dir, err := os.MkdirTemp(s.dir, "version") //nolint:usetesting // It goes when the site does.
			s.check(err)
			s.check(os.WriteFile(dir+"/users.jsonl", []byte(text), 0o600))
			s.check(os.Symlink(dir, s.path("next")))
			s.rename("next", "current")
			if _, err := os.Lstat(s.path("users.jsonl")); err != nil {
				s.check(os.Symlink("current/users.jsonl", s.path("users.jsonl")))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.pipeline(followed, userFile, "")
			change(s, row("a", "Ann")+row("b", "Bob"))
			s.start().answers("b", "Bob")
			change(s, row("a", "Amy")+row("c", "Cal")) // of the same size
			s.comesToAnswer("a", "Amy")
			s.answers("b", "deleted")
			s.answers("c", "Cal")
		})
	}
}

func TestF17CutFileChangesNothing(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, "file: users.csv, key: id", "")
	s.write("users.csv", "id,name\na,Ann\nb,Bob\n")
	s.start().answers("b", "Bob")
	s.write("users.csv", "id,name\na,Amy\nc,\"Ca")
	s.AwaitLog("users.csv:3")
	s.answers("a", "Ann")
	s.answers("b", "Bob")
	s.write("users.csv", "id,name\na,Amy\nc,\"Cal\"\n")
	s.AwaitLog("up to date again")
	s.answers("b", "deleted")
}

func TestMaxShrinkHoldsAcrossARestart(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userFile, "")
	s.write("users.jsonl", users(200, "old"))
	s.start().answers("150", "old")
	s.replace("users.jsonl", users(10, "new"))
	s.AwaitLog("max_shrink")
	s.answers("1", "old")
	s.Stop()
	s.start().answers("150", "old")
	s.AwaitLog("max_shrink")
	s.replace("users.jsonl", "")
	s.AwaitLog("is empty")
	s.answers("150", "old")
	s.Stop()
	s.edit("key: id", "key: id, max_shrink: 100%")
	s.start().answers("150", "deleted")
}

func TestMaxStalePausesInput(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userFile+", max_stale: 1s", "")
	s.write("users.jsonl", row("a", "Ann"))
	s.start().answers("a", "Ann")
	s.replace("users.jsonl", "{broken\n")
	s.AwaitLog("keeps its last good rows")
	s.AwaitLog("no good load within its max_stale")
	s.send("a")
	// The event lies in the input throughout another load that fails.
	s.replace("users.jsonl", row("a", "Ann")+"{broken\n")
	s.AwaitLog("users.jsonl:2")
	s.expect("Ann")
	s.replace("users.jsonl", row("a", "Amy"))
	s.expect("Ann", "Amy")
}

func TestNoDeadlineWhileTheTableIsAway(t *testing.T) {
	const wait = 10 * time.Millisecond
	s := newSite(t)
	s.pipeline(followed, userFile, "wait: "+wait.String())
	s.write("users.jsonl", row("a", "Ann"))
	s.start().answers("a", "Ann")
	s.check(os.Remove(s.path("users.jsonl")))
	s.AwaitLog("keeps its last good rows")
	s.send("b", "a")
	s.expect("Ann", "Ann")
	// b is parked by now. Each later event would find it timed out, if its deadline counted.
	deadline := time.Now().Add(wait)
	s.Await("an event after the deadline", func() bool {
		isLate := time.Now().After(deadline)
		s.answers("a", "Ann")
		return isLate
	})
	s.answers("a", "Ann")
	want := append(s.results(), "Bob")
	s.replace("users.jsonl", row("b", "Bob"))
	s.expect(want...)
	if slices.Contains(want, "unknown_key") {
		t.Errorf("b timed out: %q", want)
	}
}

func TestFileThatNeverSettlesIsReported(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userFile, "")
	s.write("users.jsonl", row("a", "Ann"))
	s.start().answers("a", "Ann")
	s.Await("advice", func() bool {
		s.append("users.jsonl", row("b", "Bob"))
		return strings.Contains(s.Log(), "follow: true")
	})
	s.comesToAnswer("b", "Bob")
}

func TestVersionedKeepsHistoryAcrossARestart(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed+", time: ts", userFile+", versioned: true", "as_of: true")
	sendAt := func(at time.Time) {
		s.append("events.jsonl", fmt.Sprintf("{\"user\":\"a\",\"ts\":%q}\n", at.Format(time.RFC3339Nano)))
	}
	s.write("users.jsonl", row("a", "Ann"))
	sendAt(time.Unix(0, 0))
	s.start().expect("Ann")
	earlier := time.Now().Add(-time.Second)
	s.replace("users.jsonl", row("a", "Amy"))
	s.AwaitLog("reloaded table users")
	s.Stop()
	sendAt(earlier)
	sendAt(time.Now())
	s.start().expect("Ann", "Ann", "Amy")
}

func TestReloadIsAtomicUnderLoad(t *testing.T) {
	const rows, reloads = 5000, 3
	s := newSite(t)
	s.pipeline(followed, userFile, "")
	s.write("users.jsonl", users(rows, "0"))
	s.start().answers("0", "0")
	sent := 1
	for version := 1; version <= reloads; version++ {
		s.replace("users.jsonl", users(rows, fmt.Sprint(version)))
		s.Await("a reload", func() bool {
			s.append("events.jsonl", lines(50, func(int) string { return events("0", fmt.Sprint(rows-1)) }))
			sent += 100
			return strings.Count(s.Log(), "reloaded table") == version
		})
	}
	s.send("0")
	s.Await("every event", func() bool { return strings.Count(s.read("out.jsonl"), "\n") == sent+1 })
	if got := slices.Compact(s.results()); !slices.IsSorted(got) || got[len(got)-1] != fmt.Sprint(reloads) {
		t.Errorf("the events saw the versions %q", got)
	}
}

func TestTablesAreFollowedBeforeTheFirstEvent(t *testing.T) {
	s := newSite(t)
	s.pipeline(`file: "-"`, userFile, "")
	s.write("users.jsonl", row("a", "0"))
	stdin := s.pipe("--listen", "0")
	s.awaitLoad()
	s.replace("users.jsonl", row("a", "1"))
	s.AwaitLog("reloaded table users")
	_, err := io.WriteString(stdin, events("a"))
	s.check(err)
	s.check(stdin.Close())
	s.Exit(0)
	s.expect("1")
}

// maxMind spells a database in which every IPv4 address has one name, of three letters.
func maxMind(name string) string {
	return "\x00\x00\x11\x00\x00\x11" + strings.Repeat("\x00", 16) + "\xe1\x44name\x43" + name +
		"\xab\xcd\xefMaxMind.com\xe4\x5bbinary_format_major_version\xa1\x02\x4aip_version\xa1\x04\x4anode_count\xa1\x01\x4brecord_size\xa1\x18"
}

func TestMaxMindIsReloaded(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, "file: users.mmdb", "")
	s.write("users.mmdb", maxMind("old"))
	s.start().answers("192.0.2.1", "old")
	s.answers("no address", "unknown_key")
	s.write("users.mmdb", maxMind("cut")[:30])
	s.AwaitLog("keeps its last good rows")
	s.answers("192.0.2.1", "old")
	s.write("users.mmdb", maxMind("new"))
	s.comesToAnswer("192.0.2.1", "new")
}

func TestARowComesBackLongAfterItsDelete(t *testing.T) {
	s := newSite(t)
	s.pipeline(followed, userLog+", changelog: debezium, time: since", "on_miss: keep")
	life := func(id string) string {
		return fmt.Sprintf(`{"op":"c","after":{"id":%q,"name":"Ann","since":"2001-01-01"}}
{"op":"d","before":{"id":%[1]q},"source":{"ts_ms":1700000000000}}
`, id)
	}
	created, _, _ := strings.Cut(life("a"), "\n")
	s.write("users.jsonl", life("a")+lines(20_000, func(i int) string { return life(fmt.Sprint(i % 2000)) })+created+"\n")
	s.send("a")
	s.start("--until-end").Exit(0)
	s.expect("Ann")
}
