//go:build !race

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// The race detector multiplies memory, so these tests are built without it.

func (s *site) statusKiB(name string) (kib int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.ID()))
	s.check(err)
	_, figure, _ := strings.Cut(string(status), name+":")
	_, err = fmt.Sscan(figure, &kib)
	s.check(err)
	return kib
}

func (s *site) peakKiB() int { return s.statusKiB("VmHWM") }

func TestTableLargerThanMemory(t *testing.T) {
	const batches, batch, maxKiB = 400, 1000, 192 << 10
	s := newSite(t)
	s.pipeline(followed, userFile, "wait: 1h")
	padding := strings.Repeat("x", 1000)
	for b := range batches {
		s.append("users.jsonl", lines(batch, func(i int) string {
			return fmt.Sprintf("{\"id\":%d,\"name\":\"u%[1]d\",\"notes\":\"%s\"}\n", b*batch+i, padding)
		}))
	}
	var want []string
	s.write("events.jsonl", events("late")+lines(batches*batch/97, func(i int) string {
		want = append(want, fmt.Sprint("u", i*97))
		return events(fmt.Sprint(i * 97))
	}))
	s.start("--memory-limit", "128MiB").expect(want...)
	s.append("users.jsonl", row("late", "Lee"))
	s.AwaitLog("reloaded table users")
	s.expect(append(want, "Lee")...)

	peakKiB := s.peakKiB()
	s.Stop()
	t.Logf("a table of %d MiB, loaded twice, took %d MiB at the peak", s.size("users.jsonl")>>20, peakKiB>>10)
	if peakKiB > maxKiB || !s.summary().Tables[0].OnDisk {
		t.Errorf("the peak was %d MiB, with the table %+v", peakKiB>>10, s.summary().Tables[0])
	}
}

func TestStepsThatMakeEventsFarLargerKeepToTheMemoryLimit(t *testing.T) {
	const (
		count, maxKiB = 2000, 80 << 10
		join          = "{join: {table: users, key: user, into: ., fields: [name, items, notes]}}, "
		copied        = join + `{set: {notes: "notes + 'x'"}}, `
		exploded      = join + "{remove: [notes]}, {explode: items}, {filter: items == 7}, "
		stateful      = "{dedupe: {key: n}}, "
	)
	wide := "{set: {" + lines(500, func(i int) string { return fmt.Sprintf("f%d: n, ", i) }) + "}}, "
	for name, steps := range map[string]string{
		"large outputs":            copied + "{copy: large}, ",
		"large before state":       copied + stateful,
		"large after state":        stateful + copied,
		"many events before state": exploded + stateful,
		"many events after state":  stateful + exploded,
		"many fields before state": join + "{remove: [notes]}, " + wide + stateful,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("pipeline.yaml", fmt.Sprintf(`inputs: {events: {%s}}
tables: {users: {%s}}
steps: [%s {set: {name: name + string(n)}}, {remove: [notes, items]}]
outputs: {out: {file: out.jsonl, default: true}, large: {file: %s}}`, followed, userFile, steps, os.DevNull))
			items := lines(500, func(i int) string { return fmt.Sprint(i, ",") })
			s.write("users.jsonl", fmt.Sprintf(`{"id":"a","name":"u","items":[%s0],"notes":%q}`, items, strings.Repeat("x", 100_000)))
			var want []string
			s.write("events.jsonl", lines(count, func(i int) string {
				want = append(want, fmt.Sprint("u", i))
				return fmt.Sprintf("{\"n\":%d,\"user\":\"a\"}\n", i)
			}))
			s.start("--memory-limit", "64MiB").expect(want...)
			// At so low a limit the binary's own pages would decide, and how many of
			// those are mapped depends on how the system has cached the file.
			if peak := s.peakKiB() - s.statusKiB("RssFile"); peak > maxKiB {
				t.Errorf("the peak was %d MiB", peak>>10)
			}
			s.Stop()
		})
	}
}

func TestWhatEndsTogetherKeepsToTheMemoryLimit(t *testing.T) {
	const count, maxKiB = 45_000, 160 << 10
	const values = "{n: {fn: distinct, of: i}, m: {fn: distinct, of: i}, all: {fn: list, of: i}}" // each is stored with the long key
	for name, step := range map[string]string{
		"window":  "{window: {key: pad, tumble: 1h, compute: " + values + "}}, {filter: n > 1}",
		"session": "{window: {key: pad, session: 1h, compute: " + values + "}}, {filter: n > 1}",
		"pair":    "{pair: {left: {input: a, key: k}, right: {input: b, key: k}, tumble: 1h, kind: left}}, {filter: a.last}, {remove: [a]}",
		"visit":   "{pair: {left: {input: a, key: k}, right: {input: b, key: k}, ttl: 1h, kind: left}}, {filter: a.last}, {remove: [a]}",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("pipeline.yaml", `inputs: {a: {file: a.jsonl, follow: true, time: ts}, b: {file: b.jsonl, follow: true, time: ts}}
steps: [`+step+`, {set: {name: "'ended'"}}]
outputs: {out: {file: out.jsonl}}`)
			const later = `{"ts":"2024-01-02T00:00:00Z","k":2,"pad":""}` + "\n"
			s.write("b.jsonl", later)
			s.write("a.jsonl", lines(count, func(i int) string {
				return fmt.Sprintf(`{"ts":"2024-01-01T10:00:00Z","k":1,"last":%t,"i":%d,"pad":"%01000d"}`+"\n", i == count-1, i, 0)
			})+later)
			s.start("--memory-limit", "64MiB").expect("ended")
			if peak := s.peakKiB(); peak > maxKiB {
				t.Errorf("the peak was %d MiB", peak>>10)
			}
			s.Stop()
		})
	}
}

func TestLoadingTablesKeepsToTheMemoryLimit(t *testing.T) {
	const maxKiB = 160 << 10
	for name, c := range map[string]struct {
		tables, rows int
		settings     string
	}{
		"many tables":   {30, 30_000, ""},
		"rows made big": {1, 15_000, `set: {notes: "repeat('x', 20000)"}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write("pipeline.yaml", fmt.Sprintf("inputs: {events: {%s}}\ntables: {%s}\nsteps: [%s]\noutputs: {out: {file: out.jsonl}}", followed,
				lines(c.tables, func(i int) string { return fmt.Sprintf("t%d: {file: users.csv, key: id, %s}, ", i, c.settings) }),
				lines(c.tables, func(i int) string {
					return fmt.Sprintf("{join: {table: t%d, key: user, into: ., fields: [name]}}, ", i)
				})))
			s.write("users.csv", "id,name\n"+lines(c.rows, func(i int) string { return fmt.Sprintf("%d,u\n", i) }))
			s.send("7")
			s.start("--memory-limit", "64MiB").expect("u")
			if peak := s.peakKiB(); peak > maxKiB {
				t.Errorf("the peak was %d MiB", peak>>10)
			}
			s.Stop()
		})
	}
}

func TestTablesThatChangeTogetherKeepToTheMemoryLimit(t *testing.T) {
	const tables, rows, maxKiB = 24, 6000, 192 << 10
	s := newSite(t)
	s.write("pipeline.yaml", fmt.Sprintf("inputs: {events: {%s}}\ntables: {%s}\nsteps: [%s]\noutputs: {out: {file: out.jsonl}}", followed,
		lines(tables, func(i int) string { return fmt.Sprintf("t%d: {file: users.csv, key: id}, ", i) }),
		lines(tables, func(i int) string {
			return fmt.Sprintf("{join: {table: t%d, key: user, into: u, wait: {for: 1h}}}, {set: {name: u.name}}, {remove: [u]}, ", i)
		})))
	users := "id,name,pad\n" + lines(rows, func(i int) string { return fmt.Sprintf("%d,u,%01000d\n", i, i) })
	s.write("users.csv", users)
	s.send("7")
	s.start("--memory-limit", "128MiB").expect("u")
	s.replace("users.csv", users+"-1,new,\n")
	s.send("-1")
	s.expect("u", "new")
	if peak := s.peakKiB(); peak > maxKiB {
		t.Errorf("the peak was %d MiB", peak>>10)
	}
	s.Stop()
}
