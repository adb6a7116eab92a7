package process_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/garnish/garnishtest"
	"example.com/garnish/step"
)

// informed tells each event of input a all that its task knows: the sum of its key's history, the
// names in a table, and how many events input b had had by its time, whatever their keys.
var informed = step.Define("informed", func(s *step.Setup, _ struct{}) error {
	names := step.NewTable[struct{ Name string }](s, "names")
	past := step.NewReduced(s, "past", func(a, b int64) int64 { return a + b })
	notices := step.NewList[int64](s, "notices", step.PerTask())
	waiting := step.NewMap[int64, []int64](s, "waiting")
	due := step.NewTimer(s, "due", func(c step.Context, at int64) error {
		heard := 0
		for notice := range notices.All(c) {
			if notice <= at {
				heard++
			}
		}
		var listed strings.Builder
		for row := range names.All(c) {
			listed.WriteString(row.Name)
		}
		sum, _ := past.Get(c)
		ids, _ := waiting.Get(c, at)
		for _, id := range ids {
			c.Emit(map[string]any{"id": id, "past": sum, "names": listed.String(), "heard": heard})
		}
		waiting.Delete(c, at)
		return nil
	})
	s.OnHistory(func(c step.Context, e step.Event) error {
		past.Add(c, e.Int("n"))
		c.Emit(e)
		return nil
	})
	s.OnBroadcast("b", func(c step.Context, _ step.Event) error {
		notices.Append(c, c.Time().Unix())
		return nil
	})
	s.OnEvent(func(c step.Context, e step.Event) error {
		at := c.Time().Unix()
		ids, _ := waiting.Get(c, at)
		waiting.Set(c, at, append(ids, e.Int("id")))
		due.Set(c, c.Time().Add(1), at)
		e.Drop()
		return nil
	})
	return nil
})

const (
	nameRows = `{"id":10,"name":"c"}
{"id":2,"name":"a"}
{"id":3,"name":"b"}`
	pastRows = `{"k":1,"n":1,"ts":9}
{"k":2,"n":20,"ts":8}
{"k":null,"n":7,"ts":7}
{"k":1,"n":300,"ts":6}
{"k":5,"n":4000,"ts":5}`
)

// informing is right only where no event is late.
var informing = subject{
	name: "informed", inputs: []string{"a", "b"},
	top:   "tables: {names: {file: names.jsonl, key: id}}\n",
	step:  "process: {key: k, use: informed, history: {file: past.jsonl}}",
	files: map[string]string{"names.jsonl": nameRows, "past.jsonl": pastRows},
	model: func(history []arrival) (out []string) {
		past := map[int]int{1: 301, 2: 20, 5: 4000}
		for _, a := range history {
			heard := 0
			for _, b := range history {
				if b.input == "b" && b.at <= a.at {
					heard++
				}
			}
			switch {
			case a.input == "b":
			case a.key == 0:
				out = append(out, stamped(a.json(), a.at))
			default:
				out = append(out, fmt.Sprintf(`{"id":%d,"past":%d,"names":"abc","heard":%d,"at":%d}`, a.id, past[a.key], heard, a.at))
			}
		}
		return out
	},
}

func TestEveryTaskHasTheTableTheBroadcastsAndItsHistory(t *testing.T) {
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		text := informing.pipeline(func(string) string { return "" })
		if seed%2 == 1 { // the events are then grouped by the step's key already
			text = strings.Replace(text, "  - {name: subject", "  - dedupe: {key: k, within: 1h}\n    when: id < 0\n  - {name: subject", 1)
		}
		tester := garnishtest.Parse(t, text, garnishtest.Options{Steps: goSteps, Partitions: partitions, Tasks: 3})
		tester.Put("names", strings.Split(nameRows, "\n")...)
		tester.History("", strings.Split(pastRows, "\n")...)
		history := drawHistory(random, 150, lateness, informing.inputs)
		for _, a := range history {
			tester.SendMessages(a.input, a.partition(), garnishtest.Message{Value: a.json()})
			if random.IntN(30) == 0 {
				tester.Crash()
			}
		}
		tester.End()
		compare(t, tester.Output("out"), informing.model(history))
	}
}

// informedFiles is a folder with a pipeline that has one event, and some settings for its step.
type informedFiles struct {
	t   *testing.T
	dir string
}

func (f informedFiles) write(name, text string) {
	must(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
}

func (f informedFiles) run(stepSettings, processSettings string, status int, message ...string) {
	f.t.Helper()
	f.write("names.jsonl", nameRows)
	f.write("a.jsonl", `{"id":1,"k":1,"ts":100}`+"\n")
	f.write("b.jsonl", "")
	f.write("pipeline.yaml", fmt.Sprintf(`%sinputs: {a: {file: a.jsonl, time: ts}, b: {file: b.jsonl, time: ts}}
steps: [{process: {key: k, %s}, %s}]
outputs: {out: {file: out.jsonl}}`, informing.top, processSettings, stepSettings))
	startGarnish(f.t, f.dir, "run", "pipeline.yaml", "--state", "state", "--memory-limit", "64MiB").Exit(status, message...)
}

func TestALoadThatFailedCountsNothingTwice(t *testing.T) {
	t.Parallel()
	f := informedFiles{t, t.TempDir()}
	const settings = "use: informed, history: {file: past.jsonl}"
	var rows []byte
	for key := range 200_000 { // enough to be committed before the end
		rows = fmt.Appendf(rows, `{"k":"%0100d-","n":1,"ts":1}`+"\n", key)
	}
	good := `{"k":1,"n":5,"ts":1}` + "\n"
	f.write("past.jsonl", good+string(rows)+`{"k":1,"n":"many","ts":1}`)
	f.run("", settings, 1, "past.jsonl:200002")
	f.write("past.jsonl", good)
	f.run("", settings, 0)
	out, err := os.ReadFile(filepath.Join(f.dir, "out.jsonl"))
	must(t, err)
	compare(t, []string{string(out)}, []string{`{"id":1,"past":5,"names":"abc","heard":0}`})
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	f := informedFiles{t, t.TempDir()}
	f.write("past.jsonl", pastRows)
	f.run("when: id > 0", "use: informed", 2, "cannot have when")
	f.run("", "use: stamp, history: {file: past.jsonl}", 2, "call OnHistory")
	f.run("", "use: informed, history_of: a", 2, "needs history")
	f.run("", "use: informed, history: {file: past.jsonl}, history_of: b", 2, "for which it has no key")
	f.run("", "use: informed", 0)
	f.run("", "use: informed, history: {file: past.jsonl}", 1, "state from before it had a history")
}
