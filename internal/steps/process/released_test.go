package process_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

var format1Build = flag.String("format-1-build", "", "write testdata/format1 afresh with this program, which has the Go steps of these tests")

// counting models the step totals, with tumbling windows.
var counting = subject{name: "windows", step: "process: {key: k, use: totals, with: {size: 20s}}", inputs: []string{"a"}, model: func(history []arrival) (out []string) {
	counts := map[[2]int]int{}
	for _, a := range history {
		if a.key == 0 {
			out = append(out, stamped(a.json(), a.at))
		} else {
			counts[[2]int{a.key, a.at / 20 * 20}]++
		}
	}
	for window, n := range counts {
		out = append(out, fmt.Sprintf(`{"k":"%d","start":%d,"n":%d,"at":%d}`, window[0], window[1], n, window[1]+19))
	}
	return out
}}

// Each subject has a savepoint from halfway through a history, and the output up to there.
func TestStateOfFormat1GoesOn(t *testing.T) {
	for _, s := range append([]subject{sorting, counting}, builtIn...) {
		t.Run(s.name, func(t *testing.T) {
			stored, err := filepath.Abs(filepath.Join("testdata", "format1", strings.ReplaceAll(s.name, " ", "_")))
			must(t, err)
			dir := t.TempDir()
			on := inFiles(t, s, dir)
			history := drawHistory(rand.New(rand.NewPCG(5, 5)), 80, lateness, s.inputs)
			must(t, os.WriteFile(filepath.Join(dir, "pipeline.yaml"), []byte(s.pipeline(on.place)), 0o600))
			for _, a := range history[:40] {
				on.write(a.input, 0, a.json())
			}
			if *format1Build != "" {
				saveFormat1(t, dir, stored)
			}
			copyFile(t, stored+".jsonl", filepath.Join(dir, "out"))
			for _, a := range history[40:] {
				on.write(a.input, 0, a.json())
			}
			for _, input := range s.inputs {
				on.write(input, 0, closing)
			}
			startGarnish(t, dir, "run", "pipeline.yaml", "--until-end", "--state", "new", "--from", stored+".savepoint").Exit(0)
			compare(t, on.read(0), s.model(history), s.ignored...)
		})
	}
}

func saveFormat1(t *testing.T, dir, stored string) {
	for _, args := range [][]string{{"run", "pipeline.yaml", "--until-end"}, {"savepoint", "pipeline.yaml", "half.savepoint"}} {
		command := exec.Command(*format1Build, args...)
		command.Dir = dir
		product.Start(t, command).Exit(0)
	}
	copyFile(t, filepath.Join(dir, "half.savepoint"), stored+".savepoint")
	copyFile(t, filepath.Join(dir, "out"), stored+".jsonl")
}

func copyFile(t *testing.T, from, to string) {
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(to, data, 0o600))
}
