package features_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var seeds = flag.Int("seeds", 40, "how many random histories to compare with the model")

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomComputes(random *rand.Rand) (computes []compute, text string) {
	for i := range 1 + random.IntN(4) {
		c := compute{
			fn: oneOf(random, "count", "sum", "mean", "min", "max", "stddev", "distinct", "distinct", "first", "last", "list"), of: "amount",
			over: oneOf(random, 0, 3, 20, 20, 150, 150), delay: oneOf(random, 0, 0, 0, 2, 40), onlyBig: random.IntN(4) == 0,
		}
		switch c.fn {
		case "count":
			c.of = oneOf(random, "", "shop")
		case "distinct", "min", "max", "list":
			c.of = oneOf(random, "amount", "shop", "shop")
		case "stddev", "mean":
			c.over = max(3, min(c.over, 20)) // the model is slow at these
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

// TestAgainstTheModel allows an answer to differ only if it is marked, and to be
// marked only if its event is late.
func TestAgainstTheModel(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { compareWithModel(t, rand.New(rand.NewPCG(seed, 5))) })
	}
}

func compareWithModel(t *testing.T, random *rand.Rand) {
	computes, settings := randomComputes(random)
	m := &model{resets: random.IntN(3) == 0, seen: map[string][]row{}, history: map[int]bool{}}
	settings = fmt.Sprintf("compute: {%s}, history: {file: h.jsonl}, id: id, watermark: %s", settings, oneOf(random, "shared", "shared", "per_key"))
	if m.resets {
		settings += ", reset_when: reset"
	}
	lateness, input := oneOf(random, -1, 0, 5, 30), ""
	if lateness >= 0 {
		input = fmt.Sprintf("lateness: %ds", lateness)
	}
	rows := randomRows(random, oneOf(random, 200, 900), oneOf(random, 0, 0, 5, 30, 500))
	start := random.IntN(len(rows) / 2)
	history, stream := slices.Clone(rows[:start+random.IntN(len(rows)/3)]), rows[start:]
	if random.IntN(2) == 0 {
		random.Shuffle(len(history), func(i, j int) { history[i], history[j] = history[j], history[i] })
	}
	t.Log(input, settings)

	r := newRig(t, input, settings)
	r.load(randomRows(random, 300, 10), false)
	r.open(input, settings)
	r.load(history, true)
	for _, row := range history {
		m.add(row)
		m.history[row.ID] = true
	}
	for latest := -1 << 30; len(stream) > 0; {
		batch := stream[:min(len(stream), 1+random.IntN(60))]
		stream = stream[len(batch):]
		for i := range batch {
			batch[i].Poison = random.IntN(20) == 0
		}
		if random.IntN(5) == 0 {
			r.send(batch...)
			r.open(input, settings)
			if r.load(nil, true) {
				t.Fatal("a restart asked for the history again")
			}
		}
		answers := r.send(batch...)
		r.commit()
		for _, e := range batch {
			late := lateness >= 0 && e.Time < latest-lateness
			latest = max(latest, e.Time)
			if !e.Poison {
				checkAnswer(t, m, computes, e, answers[0], late)
				answers = answers[1:]
			}
		}
	}
}

func checkAnswer(t *testing.T, m *model, computes []compute, e row, got string, late bool) {
	t.Helper()
	rows, want := m.add(e), map[string]any{}
	if strings.Contains(got, `"_incomplete":true`) && late {
		return
	}
	for i, c := range computes {
		want[fmt.Sprint("f", i)] = m.answer(c, rows)
	}
	if text, err := json.Marshal(want); err != nil || got != string(text) {
		t.Fatalf("event %+v (late: %v)\n got %s\nwant %s (%v)", e, late, got, text, err)
	}
}
