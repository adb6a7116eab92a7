package features_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/task"
	"example.com/garnish/internal/task/operator"
)

const (
	hourly = "compute: {n: {fn: count, over: 1h}}"
	minute = 60
	day    = 24 * 60 * minute
	// strict lets state go as soon as it can.
	strict  = "lateness: 0s, late_limit: 0s"
	history = "history: {file: h.jsonl}, "
)

// at returns events of a key at some minutes.
func at(key string, minutes ...int) (rows []row) {
	for _, m := range minutes {
		rows = append(rows, row{ID: m, Key: key, Time: m * minute, Amount: json.Number("1")})
	}
	return rows
}

// expect takes each answer as its values, with a ! if it is incomplete.
func (r *rig) expect(rows []row, want string) {
	r.t.Helper()
	short := strings.NewReplacer(`{"n":`, "", `"sum":`, "", `,"_incomplete":true`, "!", "}", "")
	if got := short.Replace(strings.Join(r.send(rows...), " ")); got != want {
		r.t.Errorf("got %s, want %s", got, want)
	}
}

func TestWindowExcludesItsStart(t *testing.T) {
	newRig(t, "", hourly).expect(at("a", 0, 59, 60, 60, 120), "1 2 2 3 1")
}

func TestEventIsMarkedOnlyPastLateLimit(t *testing.T) {
	r := newRig(t, "lateness: 0s, late_limit: 1h", hourly)
	r.expect(at("a", 0, 10, 5), "1 2 2")
	r.expect(at("b", 7), "1")
	r.expect(at("a", 62, 30, 63), "3 4 5")
	r.expect(at("c", 500), "1")
	r.expect(at("a", 64, 440, 501), "1! 1 1")
}

func TestRaisedLateLimitMarksOnlyWhatLacksState(t *testing.T) {
	r := newRig(t, strict, hourly)
	r.expect(slices.Concat(at("a", 0), at("b", 100, 170)), "1 1 1")
	r.expect(at("c", 500), "1")
	r.commit()
	r.open("follow: true", hourly)
	r.expect(slices.Concat(at("b", 171), at("a", 229, 231)), "1! 1! 2")
}

func TestWrongClockChangesNoOtherKey(t *testing.T) {
	r := newRig(t, "follow: true", "compute: {n: {fn: count, over: 10m}}")
	r.expect(slices.Concat(at("a", 0, 1), at("b", 62), at("a", 2, 3)), "1 2 1 3 4")
}

func TestSilenceLetsNoStateGo(t *testing.T) {
	for _, watermark := range []string{"shared", "per_key"} {
		r := newRig(t, "follow: true", "compute: {n: {fn: count, over: 10m}}, ttl: 10m, watermark: "+watermark)
		r.expect(at("a", 0, 1), "1 2")
		j := r.job(nil)
		j.Status[0] = task.CaughtUp
		j.CaughtUp[0] = now.Add(72 * time.Hour)
		r.task.Prepare(j)
		_, err := r.task.Advance(j, j.CaughtUp[0])
		r.must(err)
		r.expect(at("a", 2), "3")
	}
}

// TestTimerOfFormat1 has a key whose expiry went by the watermark.
func TestTimerOfFormat1(t *testing.T) {
	r := newRig(t, "follow: true", hourly)
	r.expect(at("a", 0), "1")
	space := r.store.Space("features")
	timer, _ := space.Timers('X').Pop(event.MaxTime)
	space.Timers('T').Set(timer.At, timer.Key, nil, nil)
	r.commit()
	r.open("follow: true", hourly)
	r.expect(slices.Concat(at("b", 600), at("a", 1)), "1 2")
	if r.send(at("b", 26*60)...); r.piecesOfA() != 0 {
		t.Error("the key outlives late_limit")
	}
}

func TestStragglerBridgesTheGapOfATTL(t *testing.T) {
	r := newRig(t, "follow: true", "compute: {n: {fn: count}}, ttl: 1h")
	r.expect(at("a", 0, 100, 10, 101, 50, 102), "1 1 2 2 3 6")
}

func TestEventThatFailsInAFiniteRunCountsForNoneBehindIt(t *testing.T) {
	r := newClosedRig(t)
	r.finite = &operator.Finite{Disorder: config.NeverLate}
	r.open("", hourly)
	rows := at("a", 1, 2, 3)
	rows[1].Poison = true
	r.send(rows...)
	if got := r.end(); len(got) != 2 || string(got[1].Features) != `{"n":2}` {
		t.Errorf("got %s", got[len(got)-1].Features)
	}
}

// TestReplayCountsOnce has more events of one time than could each go through all the others.
func TestReplayCountsOnce(t *testing.T) {
	const count = 20_000
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{ID: i, Key: "a", Time: max(i-count+100, 0) * day}
	}
	r := newRig(t, "follow: true", "id: id, compute: {n: {fn: count}}")
	first := r.send(rows...)
	for i, got := range r.send(rows...) {
		if want := fmt.Sprintf(`{"n":%d}`, i+1); first[i] != want || strings.Replace(got, `,"_incomplete":true`, "", 1) != want {
			t.Fatalf("event %d got %s and then %s", i, first[i], got)
		}
	}
}

func TestOverlapWithNoIDCountsOnce(t *testing.T) {
	r := newRig(t, "", history+"compute: {n: {fn: count, over: 1h}, sum: {fn: sum, of: amount, over: 1h}}")
	r.load(at("a", 0, 10, 10), true)
	rows := at("a", 10, 10, 10, 10, 20)
	rows[0].Amount = json.Number("1.00")
	rows[1].Amount = 5
	r.expect(rows, "2,2 4,8 3,3 5,9 6,10")
	if !strings.Contains(r.log.String(), "set id") {
		t.Errorf("the overlap is not reported: %s", &r.log)
	}
}

func TestHistoryThatEndsLongBeforeTheStreamIsAGap(t *testing.T) {
	const month = 30 * 24 * 60
	r := newRig(t, "", history+hourly)
	r.load(at("a", 0), true)
	r.expect(at("a", month, month+60), "1! 1")
}

func TestAStrayTimeExpiresNothing(t *testing.T) {
	const year2099 = 4_080_000_000 / minute
	r := newRig(t, strict, hourly+", ttl: 2h")
	r.expect(at("a", 600, year2099, 601), "1 1 2")
	if !strings.Contains(r.log.String(), "far ahead") {
		t.Errorf("the stray is not reported: %s", &r.log)
	}
}

func TestTTL(t *testing.T) {
	r := newRig(t, strict, "compute: {n: {fn: count}}, ttl: 1h")
	r.expect(at("a", 0, 59, 118, 178), "1 2 3 1")
	if r.send(at("b", 238)...); r.piecesOfA() != 0 {
		t.Error("the key outlives its ttl")
	}
}

func TestSlowKeyLosesNothingWithItsOwnWatermark(t *testing.T) {
	newRig(t, strict, hourly+", watermark: per_key").expect(slices.Concat(at("a", 0), at("b", 900), at("a", 1)), "1 1 2")
}

func TestStateStaysBoundedAndExpires(t *testing.T) {
	r := newRig(t, strict, history+"id: id, compute: {n: {fn: distinct, of: shop, over: 100s}}")
	rows := make([]row, 6000)
	for i := range rows {
		rows[i] = row{ID: i, Key: "a", Time: i, Shop: fmt.Sprint(i)}
	}
	r.load(rows[:1000], true)
	if r.send(rows[1000:]...); r.piecesOfA() > 160 {
		t.Errorf("a window of 100 events takes %d pieces", r.piecesOfA())
	}
	if r.send(row{Key: "b", Time: 7000}); r.piecesOfA() != 0 {
		t.Errorf("%d pieces outlive the window", r.piecesOfA())
	}
}

// TestDeepTree has more events than the model could check.
func TestDeepTree(t *testing.T) {
	const count, over = 20_000, 9000
	r := newRig(t, "", fmt.Sprintf("compute: {n: {fn: count, over: %ds}}", over))
	var rows []row
	for _, second := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		rows = append(rows, row{Key: "a", Time: second})
	}
	var seen []int
	for i, got := range r.send(rows...) {
		end, _ := slices.BinarySearch(seen, rows[i].Time)
		seen = slices.Insert(seen, end, rows[i].Time)
		start, _ := slices.BinarySearch(seen, rows[i].Time-over+1)
		if want := fmt.Sprintf(`{"n":%d}`, end+1-start); got != want {
			t.Fatalf("event %d: got %s, want %s", i, got, want)
		}
	}
}

// TestTallTreeSlides has a window that needs three heights of pages, and sheds them.
func TestTallTreeSlides(t *testing.T) {
	const count, over = 12_000, 3000
	r := newRig(t, strict, fmt.Sprintf("compute: {sum: {fn: sum, of: amount, over: %ds}}", over))
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{Key: "a", Time: i, Amount: i}
	}
	sum := 0
	for i, got := range r.send(rows...) {
		sum += i - max(i-over, 0)
		if want := fmt.Sprintf(`{"sum":%d}`, sum); got != want {
			t.Fatalf("event %d: got %s, want %s", i, got, want)
		}
	}
	if pieces := r.piecesOfA(); pieces > over/20+20 {
		t.Errorf("a window of %d events takes %d pieces", over, pieces)
	}
}

func TestGapAfterHistory(t *testing.T) {
	settings := history + "max_gap: 10m, " + hourly
	r := newRig(t, "", settings)
	r.load(at("a", 0, 10), true)
	r.expect(at("a", 21), "3!")
	r.commit()
	if r.open("", settings); !strings.Contains(r.log.String(), "max_gap") {
		t.Errorf("the gap is not reported: %s", &r.log)
	}
	r.expect(at("a", 80, 81), "2! 2")

	r = newRig(t, "", settings)
	r.load(at("a", 0, 10), true)
	r.expect(at("a", 20), "3")
}

func TestRepeatWithAMuchLaterTimeCountsOnce(t *testing.T) {
	for _, compute := range []string{"{fn: count}", "{fn: count, over: 7d}"} {
		r := newRig(t, "", history+"id: id, compute: {n: "+compute+"}")
		r.load(at("a", 0, 10), true)
		repeat := at("a", 3*24*60)
		repeat[0].ID = 10
		r.expect(append(repeat, at("a", 4*24*60)...), "2 3")
	}
}

// TestFailedEventsCostNoTally has more failures than could each have all events read again.
func TestFailedEventsCostNoTally(t *testing.T) {
	const count = 60_000
	r := newRig(t, "", "reset_when: reset, compute: {n: {fn: distinct, of: shop}}")
	var rows []row
	for i := range count {
		rows = append(rows, row{Key: "a", Time: 1 + i, Shop: fmt.Sprint(i), Reset: i == 0, Poison: i%2 == 1})
	}
	answers := r.send(rows...)
	for i, got := range answers {
		if want := fmt.Sprintf(`{"n":%d}`, i+1); got != want {
			t.Fatalf("answer %d is %s, want %s", i, got, want)
		}
	}
	if len(answers) != count/2 {
		t.Errorf("got %d answers", len(answers))
	}
}

// TestDistinctSinceAReset has more events than could each go through all the others.
func TestDistinctSinceAReset(t *testing.T) {
	const count = 30_000
	r := newRig(t, "", "reset_when: reset, compute: {n: {fn: distinct, of: shop}}")
	rows := []row{{Key: "a", Shop: "before"}}
	for i := range count {
		rows = append(rows, row{Key: "a", Time: 1 + i, Shop: fmt.Sprint(i / 2), Reset: i == 0})
	}
	for i, got := range r.send(rows...)[1:] {
		if want := fmt.Sprintf(`{"n":%d}`, 1+i/2); got != want {
			t.Fatalf("event %d: got %s, want %s", i, got, want)
		}
	}
}

func TestAddedFeatureLoadsHistoryAndDisturbsNoOther(t *testing.T) {
	const both = history + "compute: {n: {fn: count, over: 1h}, sum: {fn: sum, of: amount, over: 1h}}"
	r := newRig(t, "", history+hourly)
	r.load(at("a", 0, 10), true)
	r.expect(at("a", 20, 30), "3 4")
	r.commit()
	if r.open("", both); !r.load(at("a", 0, 10), true) {
		t.Fatal("the history is not loaded again")
	}
	r.expect(at("a", 40, 89, 90), "5,3! 3,2! 3,3")
	r.commit()

	// What is dropped misses events, so it cannot come back.
	r.open("", history+hourly)
	r.expect(at("a", 91), "4")
	r.commit()
	r.open("", both)
	r.load(at("a", 0, 10, 20, 30, 40, 89, 90, 91), true)
	r.expect(at("a", 92), "5,5")
}

func TestChangedFeatureWithoutHistoryIsIncompleteUntilCovered(t *testing.T) {
	r := newRig(t, "", "compute: {old: {fn: count, over: 1h}}")
	r.send(at("a", 0, 10)...)
	r.commit()
	r.open("", hourly) // only renamed
	r.expect(at("a", 20), "3")
	r.commit()
	r.open("", "compute: {n: {fn: count, over: 2h}}")
	r.expect(at("a", 30, 140), "1! 2")
}

func TestDamagedStateDoesNotPanic(t *testing.T) {
	settings := "reset_when: reset, compute: {n: {fn: distinct, of: shop, over: 9s}, sum: {fn: stddev, of: amount}}"
	random := rand.New(rand.NewPCG(2, 2))
	r, rows := newRig(t, strict, settings), randomRows(random, 200, 3)
	r.send(rows...)
	space := r.store.Space("features")
	head := slices.Clone(space.Get([]byte("a"), []byte("h")))
	for size := range head {
		space.Set([]byte("a"), []byte("h"), head[:size])
		if got := r.send(row{Key: "a", Time: rows[len(rows)-1].Time}); len(got) != 1 || !json.Valid([]byte(got[0])) {
			t.Fatalf("a head of %d bytes gives %s", size, got)
		}
	}
}

func TestLastEventsKeepsNoMoreThanItNeeds(t *testing.T) {
	r := newRig(t, "lateness: 0s, late_limit: 0s", "compute: {all: {fn: list, of: id, last_events: 3}, shops: {fn: distinct, of: id, last_events: 100}}")
	var rows []row
	for i := range 5000 {
		rows = append(rows, row{ID: i, Time: i, Key: "a"})
	}
	answers := r.answers(r.job(rows))
	if got := string(answers[len(answers)-1].Features); got != `{"all":[4997,4998,4999],"shops":100}` {
		t.Errorf("got %s", got)
	}
	pieces := 0
	for range r.store.Space("features").Entries(state.KeyedEntry) {
		pieces++
	}
	if pieces == 0 || pieces > 30 {
		t.Errorf("the key has %d pieces", pieces)
	}
}

func TestASketchIsTheSameInAnyOrderAndThroughRestarts(t *testing.T) {
	const settings = "compute: {n: {fn: approx_distinct, of: shop}, before: {fn: approx_distinct, of: shop, exclude_current: true}}"
	random := rand.New(rand.NewPCG(1, 8))
	var rows []row
	for i := range 4000 {
		rows = append(rows, row{ID: i, Time: i, Key: "a", Shop: fmt.Sprint(random.IntN(3000))})
	}
	sorted := newRig(t, "follow: true", settings)
	want := sorted.answers(sorted.job(rows))

	r := newClosedRig(t)
	var got []answer
	for part := range slices.Chunk(rows, 400) {
		random.Shuffle(len(part), func(i, j int) { part[i], part[j] = part[j], part[i] })
		r.finite = &operator.Finite{Disorder: 400 * time.Second, Newest: event.Time(newestOf(part)) * 1e9}
		r.open("late_limit: 400s", settings)
		got = slices.Concat(got, r.answers(r.job(part)), r.end())
		r.commit()
	}
	slices.SortFunc(got, func(a, b answer) int { return a.ID - b.ID })
	for i := range want {
		if string(got[i].Features) != string(want[i].Features) {
			t.Fatalf("event %d has %s, want %s", i, got[i].Features, want[i].Features)
		}
	}
}
