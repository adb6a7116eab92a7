package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/state"
	"example.com/garnish/internal/testkit"
)

var (
	kills = flag.Int("kills", 15, "how often the kill test kills")
	seed  = flag.Uint64("seed", 1, "the seed of the kill tests")
)

const killedPipeline = `
commit_interval: 20ms
inputs:
  events: {file: events.jsonl, follow: true}
tables:
  users: {file: users.jsonl, follow: true, key: id}
  coupons: {file: coupons.jsonl, follow: true, key: id}
steps:
  - join: {table: users, key: user, into: ., fields: [name], wait: 1h}
  - join: {table: coupons, key: coupon, wait: 50ms}
    when: coupon != nil
  - copy: csv
outputs:
  out: {file: out.jsonl}
  csv: {file: out.csv, columns: [n, user, name]}
`

// traffic writes events, of which about half come before their rows, and one in
// ten also waits in vain for a coupon.
type traffic struct {
	*site
	random        *rand.Rand
	users         []int // of each event
	rows, rotated int
	unfinished    string // the rest of a half-written line
}

const userSpread = 400

func (w *traffic) tick() {
	text := w.unfinished + lines(1+w.random.IntN(60), func(int) string {
		n, user, coupon := len(w.users), max(0, w.rows+w.random.IntN(2*userSpread)-userSpread), ""
		w.users = append(w.users, user)
		if n%10 == 0 {
			coupon = `,"coupon":1`
		}
		return fmt.Sprintf("{\"n\":%d,\"user\":%d%s}\n", n, user, coupon)
	})
	cut := len(text) - w.random.IntN(10)
	w.append("events.jsonl", text[:cut])
	w.unfinished = text[cut:]
	w.addRows(w.random.IntN(8))
}

func (w *traffic) addRows(count int) {
	w.append("users.jsonl", lines(count, func(i int) string { return row(fmt.Sprint(w.rows+i), fmt.Sprint("u", w.rows+i)) }))
	w.rows += count
}

func (w *traffic) finishLine() {
	w.append("events.jsonl", w.unfinished)
	w.unfinished = ""
}

func (w *traffic) rotate() {
	w.finishLine()
	w.rotated++
	w.rename("events.jsonl", fmt.Sprintf("events.jsonl.%08d", w.rotated))
	w.tick()
}

// committed returns how much of out.jsonl is committed, and whether events are parked.
func (s *site) committed(stateDir string) (length int64, parked bool) {
	db, err := state.OpenReadOnly(s.path(stateDir))
	s.check(err)
	defer db.Close()
	store, err := db.Task(0)
	s.check(err)
	var saved struct {
		Outputs map[string]struct{ Mark struct{ Length int64 } }
	}
	s.check(json.Unmarshal(store.Meta("local"), &saved))
	return saved.Outputs["out"].Mark.Length, len(store.Spaces()) > 0
}

func TestKillsLeaveEveryEventOnce(t *testing.T) {
	s := newSite(t)
	s.write("pipeline.yaml", killedPipeline)
	w := &traffic{site: s, random: rand.New(rand.NewPCG(*seed, 0))}
	w.addRows(userSpread)
	var early, uncommitted, parked int
	for kill := range *kills {
		w.tick()
		before := s.size("out.jsonl")
		s.start("--state", "state")
		starting := kill > 0 && w.random.IntN(8) == 0
		if starting {
			early++
			time.Sleep(time.Duration(w.random.IntN(40_000)) * time.Microsecond)
		} else {
			s.Await("new output", func() bool { w.tick(); return s.size("out.jsonl") > before })
			for range w.random.IntN(80) {
				w.tick()
				if w.random.IntN(150) == 0 {
					w.rotate()
				}
				time.Sleep(time.Duration(w.random.IntN(1500)) * time.Microsecond)
			}
		}
		s.Kill()
		if strings.Contains(s.Log(), "is lost") {
			t.Fatal(s.Log())
		}
		s.Exit(-1) // it was the kill that ended it
		length, waiting := s.committed("state")
		if !starting && s.size("out.jsonl") > length {
			uncommitted++
		}
		if waiting {
			parked++
		}
		if w.random.IntN(5) == 0 {
			w.rotate()
		}
	}
	w.finishLine()
	w.addRows(userSpread)
	testkit.Eventually(t, "the last coupons' deadlines have passed", func() bool {
		s.start("--state", "state", "--until-end").Exit(0)
		return s.summary().Parked == 0
	})
	w.verify()
	t.Logf("%d events, %d rotations, %d kills: %d while starting, %d with uncommitted output, %d with events parked",
		len(w.users), w.rotated, *kills, early, uncommitted, parked)
	if uncommitted == 0 || parked == 0 {
		t.Error("no kill met work in flight")
	}
}

func (w *traffic) verify() {
	seen, table := make([]bool, len(w.users)), []byte("n,user,name\n")
	for line := range strings.Lines(w.read("out.jsonl")) {
		var out struct {
			N, User int
			Name    string
			Miss    struct{ Coupons string } `json:"_miss"`
		}
		w.check(json.Unmarshal([]byte(line), &out))
		if seen[out.N] || out.User != w.users[out.N] || out.Name != fmt.Sprint("u", out.User) || (out.Miss.Coupons != "") != (out.N%10 == 0) {
			w.t.Fatalf("doubled (%t) or wrongly joined: %s", seen[out.N], line)
		}
		seen[out.N], table = true, fmt.Appendf(table, "%d,%d,%s\n", out.N, out.User, out.Name)
	}
	for n, ok := range seen {
		if !ok {
			w.t.Fatalf("event %d of %d is lost", n, len(seen))
		}
	}
	if w.read("out.csv") != string(table) {
		w.t.Error("the CSV output differs from the JSON Lines")
	}
}

func TestFiniteRunResumesToTheSameBytes(t *testing.T) {
	s := newSite(t)
	s.pipeline("file: events.jsonl", "file: users.jsonl, key: id", "")
	s.edit("outputs:", "  - copy: csv\ncommit_interval: 1ms\noutputs:\n  csv: {file: out.csv}")
	s.write("users.jsonl", lines(900, func(i int) string { return row(fmt.Sprint(i), fmt.Sprint("u", i)) }))
	s.write("events.jsonl", lines(200_000, func(i int) string { return fmt.Sprintf("{\"n\":%d,\"user\":%d}\n", i, i%1000) }))
	s.start().Exit(0)
	s.rename("out.jsonl", "whole.jsonl")
	s.rename("out.csv", "whole.csv")

	const rounds = 5
	random, share := rand.New(rand.NewPCG(*seed, 1)), s.size("whole.jsonl")/(rounds+1)
	for round := range int64(rounds) {
		goal := round*share + random.Int64N(share)
		s.start("--state", "state").Await("output", func() bool { return s.size("out.jsonl") > goal })
		s.Kill()
	}
	s.start("--state", "state").Exit(0)
	if s.read("out.jsonl") != s.read("whole.jsonl") || s.read("out.csv") != s.read("whole.csv") {
		t.Error("the outputs differ from those of a run that was left alone")
	}
}
