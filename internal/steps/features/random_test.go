package features_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/task/operator"
)

var seeds = flag.Int("seeds", 20, "how many random histories to compare with the model")

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomComputes(random *rand.Rand) (computes []compute, text string) {
	for i := range 1 + random.IntN(5) {
		c := compute{
			fn: oneOf(random, "count", "sum", "mean", "min", "max", "stddev", "distinct", "distinct", "first", "last", "list",
				"top", "bottom", "percentile", "approx_distinct"), of: "amount",
			events: oneOf(random, 0, 0, 0, 0, 1, 7, 90), excludesCurrent: random.IntN(4) == 0,
			over: oneOf(random, 0, 3, 20, 20, 150, 150), delay: oneOf(random, 0, 0, 0, 2, 40), onlyBig: random.IntN(4) == 0,
		}
		switch c.fn {
		case "count":
			c.of = oneOf(random, "", "shop")
		case "top", "bottom":
			c.of, c.n = oneOf(random, "amount", "id", "id"), oneOf(random, 0, 1, 4)
			if c.of == "id" {
				c.by = oneOf(random, "amount", "shop")
			}
		case "percentile":
			c.percent = oneOf(random, 0, 7, 50, 95, 100)
		case "distinct", "approx_distinct", "min", "max", "list":
			c.of = oneOf(random, "amount", "shop", "shop")
		case "stddev", "mean":
			c.over = max(3, min(c.over, 20)) // the model is slow at these
		}
		if c.fn == "count" || c.fn == "sum" || c.fn == "mean" {
			c.halfLife = oneOf(random, 0, 0, 1, 30)
		}
		computes, text = append(computes, c), text+fmt.Sprintf("f%d: %s, ", i, c)
	}
	return computes, text
}

// randomRows makes one hot key and some cold ones, out of order by up to disorder seconds.
func randomRows(random *rand.Rand, count, disorder int) []row {
	rows, clock, shops := make([]row, count), -100, oneOf(random, 3, 40)
	for i := range rows {
		clock += random.IntN(2)
		if random.IntN(400) == 0 {
			clock += 300
		}
		r := row{
			ID: i, Time: clock - random.IntN(disorder+1), Key: oneOf(random, "a", "a", "a", "a", "a", "b", strconv.Itoa(random.IntN(9))),
			Big: random.IntN(2) == 0, Reset: random.IntN(150) == 0,
		}
		if random.IntN(9) > 0 {
			r.Amount = json.Number(fmt.Sprint(random.IntN(60)-20, oneOf(random, "", ".1", ".25")))
			r.Shop = "s" + strconv.Itoa(random.IntN(shops))
		}
		if random.IntN(300) == 0 {
			r.Amount = json.Number(oneOf(random, "9007199254740993", "9223372036854775807", "-12345678901234567890.123456789"))
		}
		rows[i] = r
	}
	return rows
}

// trial is a random step, and the model of it.
type trial struct {
	*rig
	*model
	random          *rand.Rand
	computes        []compute
	input, settings string
}

func forEachSeed(t *testing.T, test func(*testing.T, *trial)) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, newTrial(t, rand.New(rand.NewPCG(seed, 5)))) })
	}
}

func newTrial(t *testing.T, random *rand.Rand) *trial {
	tr := &trial{rig: newClosedRig(t), random: random, model: &model{resets: random.IntN(3) == 0, seen: map[string][]row{}}}
	tr.computes, tr.settings = randomComputes(random)
	tr.settings = fmt.Sprintf("compute: {%s}, watermark: %s", tr.settings, oneOf(random, "shared", "shared", "per_key"))
	if tr.resets {
		tr.settings += ", reset_when: reset"
	}
	if random.IntN(3) == 0 {
		tr.ttl = 8
		for _, c := range tr.computes {
			tr.ttl = max(tr.ttl, c.over+c.delay)
		}
		tr.settings += fmt.Sprintf(", ttl: %ds", tr.ttl)
	}
	return tr
}

func (tr *trial) restart() { tr.open(tr.input, tr.settings) }

// feed sends rows in batches, some of which are first lost in a crash.
func (tr *trial) feed(rows []row) (answers []answer) {
	tr.t.Log(tr.input, tr.settings)
	for len(rows) > 0 {
		batch := rows[:min(len(rows), 1+tr.random.IntN(60))]
		rows = rows[len(batch):]
		if tr.ledger == nil && tr.random.IntN(5) == 0 {
			tr.send(batch...)
			tr.restart()
		}
		answers = append(answers, tr.answers(tr.job(batch))...)
		tr.commit()
	}
	return answers
}

// check compares an answer with the model's, which is over some rows.
func (tr *trial) check(got answer, rows []row) {
	tr.t.Helper()
	want := map[string]any{}
	for i, c := range tr.computes {
		name := fmt.Sprint("f", i)
		answer, scale := tr.answer(c, rows)
		want[name] = answer
		if estimate, ok := answer.(float64); ok && c.tolerance() > 0 {
			given := json.Number(event.Member(got.Features, name))
			if event.IsNumber([]byte(given)) && math.Abs(approximate(given)-estimate) <= c.tolerance()*scale+1e-300 {
				want[name] = given
			}
		}
	}
	e := rows[len(rows)-1]
	if text, err := json.Marshal(want); err != nil || got.ID != e.ID || string(got.Features) != string(text) {
		tr.t.Fatalf("event %+v\n got %d %s\nwant %s (%v)", e, got.ID, got.Features, text, err)
	}
}

func (tr *trial) poison(rows []row) {
	for i := range rows {
		rows[i].Poison = tr.random.IntN(20) == 0
	}
}

// TestLiveFeaturesAreExactWithinLateLimit has history that overlaps the stream, with or
// without ids, and wrong clocks. An answer past the limit is marked, and no other.
func TestLiveFeaturesAreExactWithinLateLimit(t *testing.T) {
	forEachSeed(t, func(t *testing.T, tr *trial) {
		random := tr.random
		limit := oneOf(random, day, day, 5, 30)
		rows := randomRows(random, oneOf(random, 200, 900), oneOf(random, 0, 0, 5, 30, 500))
		if limit == day {
			tr.input = "follow: true"
			rows[len(rows)*7/8].Time += 3600
		} else {
			tr.input = fmt.Sprintf("follow: true, late_limit: %ds", limit)
		}
		rows[len(rows)*6/7].Time = int(now/1e9) + 3600
		start := random.IntN(len(rows) / 2)
		end := start
		tr.settings += ", history: {file: h.jsonl}"
		if random.IntN(2) == 0 {
			tr.settings += ", id: id"
			end += random.IntN(len(rows) / 3)
		} else {
			rows = slices.DeleteFunc(rows, twinsOf(slices.Clone(rows[:start])))
		}
		history, stream := slices.Clone(rows[:end]), rows[start:]
		if random.IntN(2) == 0 {
			random.Shuffle(len(history), func(i, j int) { history[i], history[j] = history[j], history[i] })
		}
		tr.restart()
		tr.load(randomRows(random, 300, 10), false)
		tr.restart()
		tr.load(history, true)
		for _, row := range history {
			tr.add(row)
		}
		tr.poison(stream)
		answers := tr.feed(stream)
		if tr.load(nil, true) {
			t.Fatal("a restart asked for the history again")
		}

		latest := -1 << 30
		inDoubt := map[string]bool{} // a ttl that has acted is not undone from past the limit
		for _, e := range stream {
			pastLimit := e.Time < latest-limit
			if e.Time < int(now/1e9) {
				latest = max(latest, e.Time)
			}
			if e.Poison {
				continue
			}
			upTo := tr.add(e)
			marked := strings.Contains(string(answers[0].Features), `"_incomplete":true`)
			inDoubt[e.Key] = inDoubt[e.Key] || pastLimit && tr.ttl > 0
			if !inDoubt[e.Key] && (!marked || !pastLimit) {
				tr.check(answers[0], upTo)
			}
			if pastLimit && !marked && !strings.Contains(tr.settings, "per_key") {
				t.Fatalf("event %+v is past the limit, and not marked", e)
			}
			answers = answers[1:]
		}
	})
}

// twinsOf picks the later rows that only an id could tell from one of a history.
func twinsOf(history []row) func(row) bool {
	return func(r row) bool {
		return r.ID >= len(history) && slices.ContainsFunc(history, func(h row) bool { return h.Key == r.Key && h.Time == r.Time })
	}
}

func TestOrderedFeaturesAreThoseOfTheSortedEvents(t *testing.T) {
	forEachSeed(t, func(t *testing.T, tr *trial) {
		tr.input = "follow: true"
		tr.settings += ", ordered: true"
		tr.restart()
		rows := randomRows(tr.random, 400, oneOf(tr.random, 0, 2, 4))
		tr.poison(rows)
		answers := tr.feed(rows)
		tr.restart()
		if parked := tr.task.Counts().Parked; parked == 0 || int(parked) > len(rows)-len(answers) {
			t.Errorf("%d events wait, and %d of %d have come out", parked, len(answers), len(rows))
		}
		answers = append(answers, tr.end()...)
		if parked := tr.task.Counts().Parked; parked != 0 {
			t.Errorf("%d events wait after the end", parked)
		}

		good := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.Poison })
		for _, e := range good {
			tr.add(e)
		}
		if len(answers) != len(good) {
			t.Fatalf("%d of %d events came out", len(answers), len(good))
		}
		for _, a := range answers {
			tr.check(a, tr.upTo(rows[a.ID]))
		}
		inOrder := slices.IsSortedFunc(answers, func(a, b answer) int { return rows[a.ID].Time - rows[b.ID].Time })
		if !inOrder && !strings.Contains(tr.settings, "per_key") {
			t.Error("the events did not leave in order of time")
		}
	})
}

func newestOf(rows []row) int {
	return slices.MaxFunc(rows, func(a, b row) int { return a.Time - b.Time }).Time
}

func disorderOf(rows []row) (disorder time.Duration) {
	latest := rows[0].Time
	for _, r := range rows {
		latest = max(latest, r.Time)
		disorder = max(disorder, time.Duration(latest-r.Time)*time.Second)
	}
	return disorder
}

// TestFiniteFeaturesAreTheSameInAnyOrder reads two files, one run each, and has events skip the step.
func TestFiniteFeaturesAreTheSameInAnyOrder(t *testing.T) {
	forEachSeed(t, func(t *testing.T, tr *trial) {
		random := tr.random
		tr.input = oneOf(random, "", "", "late_limit: 10s", "lateness: 0s, late_limit: 10s")
		tr.when = "id % 7 != 0"
		first := randomRows(random, 700, oneOf(random, 0, 5, 100))
		second := randomRows(random, 200, oneOf(random, 0, 5, 100))
		end := newestOf(first)
		for i := range second {
			second[i].ID += len(first)
			second[i].Time += end + 200
		}
		for _, rows := range [][]row{first, second} {
			if random.IntN(3) == 0 {
				random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			}
			tr.finite = &operator.Finite{Disorder: oneOf(random, disorderOf(rows), config.NeverLate), Newest: event.Time(newestOf(rows)) * 1e9}
			tr.restart()
			answers := append(tr.feed(rows), tr.end()...)
			tr.commit()
			if len(answers) != len(rows) {
				t.Fatalf("%d of %d events came out", len(answers), len(rows))
			}
			for _, e := range rows {
				if e.ID%7 != 0 {
					tr.add(e)
				}
			}
			for i, e := range rows {
				if e.ID%7 != 0 {
					tr.check(answers[i], tr.upTo(e))
				} else if answers[i].ID != e.ID {
					t.Fatalf("event %d came out in the place of %d", answers[i].ID, e.ID)
				}
			}
		}
	})
}

// revisedRows has early results, and takes back some of the others.
func revisedRows(random *rand.Rand) (rows []row) {
	var standing []row
	for _, r := range randomRows(random, 700, oneOf(random, 0, 30)) {
		if random.IntN(5) == 0 {
			r.Change = event.Provisional
		} else {
			standing = append(standing, r)
		}
		rows = append(rows, r)
		if len(standing) > 0 && random.IntN(3) == 0 {
			i := random.IntN(len(standing))
			retraction := standing[i]
			retraction.Change = event.Retraction
			rows = append(rows, retraction)
			standing = slices.Delete(standing, i, i+1)
		}
	}
	return rows
}

func TestOnlyTheLastRevisionOfAResultCounts(t *testing.T) {
	forEachSeed(t, func(t *testing.T, tr *trial) {
		tr.input = "follow: true"
		tr.ledger = &ledger{counts: map[string]int{}}
		spooled := tr.random.IntN(3) == 0
		if spooled {
			tr.input = "lateness: 0s"
			tr.finite = &operator.Finite{Disorder: config.NeverLate}
		}
		tr.restart()
		rows := revisedRows(tr.random)
		answers := append(tr.feed(rows), tr.end()...)
		byID := map[int]answer{}
		for _, a := range answers {
			byID[a.ID] = a
		}
		for _, e := range rows {
			if e.Change != event.Retraction && !spooled {
				tr.check(byID[e.ID], tr.add(e))
			}
			tr.add(e)
			if e.Change != event.Insert {
				tr.remove(e)
			}
		}
		standing := 0
		for _, rows := range tr.seen {
			standing += len(rows)
			for i := 0; spooled && i < len(rows); i++ {
				tr.check(byID[rows[i].ID], rows[:i+1])
			}
		}
		for text, count := range tr.ledger.counts {
			standing -= count
			if count < 0 {
				t.Fatalf("a later step was told to take back %s, which it never had", text)
			}
		}
		if standing != 0 {
			t.Errorf("a later step counts %d results too few", standing)
		}
	})
}
