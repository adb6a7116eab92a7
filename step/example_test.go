package step_test

import (
	"context"
	"log"
	"math"
	"os"
	"path/filepath"

	"example.com/garnish"
	"example.com/garnish/step"
)

// runAmong runs pipeline.yaml among some files, with one step in Go.
func runAmong(definition step.Definition, files map[string]string) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	for name, text := range files {
		check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	pipeline, err := garnish.Load(filepath.Join(dir, "pipeline.yaml"))
	check(err)
	_, err = pipeline.Run(context.Background(), garnish.Options{Steps: []step.Definition{definition}})
	check(err)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func ExampleTable_All() {
	type depot struct {
		Name string
		X, Y float64
	}
	nearby := step.Define("nearby", func(s *step.Setup, _ struct{}) error {
		depots := step.NewTable[depot](s, "depots")
		s.OnEvent(func(c step.Context, e step.Event) error {
			var names []string
			for d := range depots.All(c) {
				if math.Hypot(d.X-e.Float("x"), d.Y-e.Float("y")) < 10 {
					names = append(names, d.Name)
				}
			}
			e.Set("depots", names)
			return nil
		})
		return nil
	})
	runAmong(nearby, map[string]string{
		"depots.csv": "name,x,y\nsouth,0,-5\neast,40,0\nnorth,0,5\n",
		"vans.csv":   "van,x,y\n7,1,1\n",
		"pipeline.yaml": `
inputs: {vans: {file: vans.csv}}
tables: {depots: {file: depots.csv, key: name}}
steps: [{process: {key: van, use: nearby}}]`,
	})
	// Output:
	// {"van":7,"x":1,"y":1,"depots":["north","south"]}
}

func ExampleSetup_OnHistory() {
	total := step.Define("total", func(s *step.Setup, _ struct{}) error {
		sum := step.NewReduced(s, "sum", func(a, b int64) int64 { return a + b })
		add := func(c step.Context, e step.Event) error {
			e.Set("total", sum.Add(c, e.Int("amount")))
			return nil
		}
		s.OnHistory(add)
		s.OnEvent(add)
		return nil
	})
	runAmong(total, map[string]string{
		"earlier.csv": "card,amount\n7,100\n8,40\n7,20\n",
		"today.csv":   "card,amount\n7,3\n",
		"pipeline.yaml": `
inputs: {payments: {file: today.csv}}
steps: [{process: {key: card, use: total, history: {file: earlier.csv}}}]`,
	})
	// Output:
	// {"card":7,"amount":3,"total":123}
}

func ExampleSetup_OnBroadcast() {
	settle := step.Define("settle", func(s *step.Setup, _ struct{}) error {
		owed := step.NewReduced(s, "owed", func(a, b int64) int64 { return a + b })
		bill := step.NewSweep(s, "bill", func(c step.Context, period string) error {
			amount, _ := owed.Get(c)
			c.Emit(map[string]any{"card": c.Key(), "period": period, "owed": amount})
			owed.Clear(c)
			return nil
		})
		s.OnEvent(func(c step.Context, e step.Event) error {
			owed.Add(c, e.Int("amount"))
			e.Drop()
			return nil
		})
		s.OnBroadcast("closings", func(c step.Context, e step.Event) error {
			bill.Start(c, e.Text("period"))
			return nil
		})
		return nil
	})
	runAmong(settle, map[string]string{
		"payments.csv": "day,card,amount\n2024-01-05,7,10\n2024-01-09,8,4\n2024-01-20,7,5\n2024-02-03,7,1\n",
		"closings.csv": "day,period\n2024-02-01,January\n",
		"pipeline.yaml": `
inputs:
  payments: {file: payments.csv, time: day}
  closings: {file: closings.csv, time: day}
steps: [{process: {key: card, use: settle}}]`,
	})
	// Output:
	// {"card":"7","owed":15,"period":"January"}
	// {"card":"8","owed":4,"period":"January"}
}
