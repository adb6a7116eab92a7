package step_test

import (
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/garnish"
	"example.com/garnish/step"
)

type settings struct {
	MaxGap  time.Duration `default:"5m"`
	Version string
	UserIDs []int `json:"users"`
	Network netip.Prefix
	Strict  *bool
	Weights map[string]float64
	Alert   struct {
		Output string
		Level  uint8 `default:"3"`
	}
}

// run runs a finite pipeline over one event, in a folder that it returns.
func run(t *testing.T, text string, steps ...step.Definition) (dir, stdout string, err error) {
	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in.jsonl"), []byte(`{"k":1}`), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := garnish.Parse([]byte("inputs: {in: {file: in.jsonl}}\n"+text), filepath.Join(dir, "p.yaml"))
	var out strings.Builder
	if err == nil {
		_, err = p.Run(t.Context(), garnish.Options{Steps: steps, Stdout: &out, Logger: slog.New(slog.DiscardHandler)})
	}
	return dir, out.String(), err
}

func pass(step.Context, step.Event) error { return nil }

func TestWithIsDecodedIntoTheStepsSettings(t *testing.T) {
	var got settings
	t.Setenv("LEVEL", "7")
	it := step.Define("it", func(s *step.Setup, with settings) error { got = with; s.OnEvent(pass); return nil })
	want := settings{MaxGap: 5 * time.Minute, Version: "1.10", UserIDs: []int{7}, Network: netip.MustParsePrefix("10.0.0.0/8"), Strict: new(false), Weights: map[string]float64{"a": 0.5}}
	want.Alert.Level = 3
	_, _, err := run(t, `steps: [{process: {use: it, with: {version: 1.10, users: "${LEVEL}", network: 10.0.0.0/8, strict: no, weights: {a: .5}}}}]`, it)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("from a file: got %+v, %v", got, err)
	}

	with := garnish.With{"max_gap": 5 * time.Minute, "version": "1.10", "users": []int{7}, "network": want.Network, "strict": false, "weights": want.Weights}
	got = settings{}
	p, err := garnish.New(garnish.Spec{
		Inputs: []garnish.Input{{Name: "in", Source: garnish.Source{File: "-"}}},
		Steps:  []garnish.Step{{Process: &garnish.Process{Use: "it", With: with}}},
	})
	if err == nil {
		_, err = p.Run(t.Context(), garnish.Options{Steps: []step.Definition{it}, Stdin: strings.NewReader(""), Logger: slog.New(slog.DiscardHandler)})
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("from Go: got %+v, %v", got, err)
	}
}

func TestMistakesAreReportedWithTheirPlaces(t *testing.T) {
	steps := []step.Definition{
		step.Define("typed", func(s *step.Setup, _ settings) error { s.OnEvent(pass); return nil }),
		step.Define("idle", func(*step.Setup, struct{}) error { return nil }),
		step.Define("picky", func(*step.Setup, struct{}) error { return errors.New("it needs more") }),
		step.Define("careless", func(s *step.Setup, _ struct{}) error {
			s.Output("alerts")
			s.OnInput("on", pass, "a", "b")
			s.OnEvent(pass)
			step.NewTable[int](s, "rates")
			step.NewValue[int](s, "n")
			step.NewList[int](s, "n", step.PerTask(), step.TTL(time.Hour))
			return nil
		}),
	}
	for process, wants := range map[string][]string{
		"{use: tiped}": {`p.yaml:2:25: there is no Go step "tiped"; this program has: typed, idle, picky, careless`},
		"{key: k}":     {"needs use"},
		"{use: idle}":  {"p.yaml:2:10: idle: it handles no events"},
		"{use: picky}": {"p.yaml:2:10: picky: it needs more"},
		"{use: typed, with: {\n maxgap: 1s,\n users: [1, x],\n version: [1],\n alert: {level: 300},\n weights: 2}}": {
			`p.yaml:3:2: unknown setting "maxgap"; did you mean "max_gap"?`, `p.yaml:4:13: users[1]: "x" is not a whole number`,
			"p.yaml:5:2: version takes a single value", `p.yaml:6:17: level: "300" is not a whole number that fits uint8`, "p.yaml:7:11: weights must be a map",
		},
		"{use: careless}": {
			`there is no output "alerts"`, `there is no input "on"; did you mean "in"?`, `there is no table "rates"`,
			`"n" is declared twice`, "cannot have a TTL", "the same number of key fields",
		},
	} {
		_, _, err := run(t, "steps: [{process: "+process+"}]", steps...)
		problems, _ := errors.AsType[garnish.Problems](err)
		for _, want := range wants {
			if !strings.Contains(problems.Error(), want) {
				t.Errorf("%s: want %q in\n%v", process, want, err)
			}
		}
	}
}

func TestAnOutputThatAStepNamesIsNotTheDefault(t *testing.T) {
	it := step.Define("it", func(s *step.Setup, _ struct{}) error {
		side := s.Output("side")
		s.Writes("level")
		s.OnEvent(func(c step.Context, _ step.Event) error { c.Emit(map[string]int{"level": 3}).Route(side); return nil })
		return nil
	})
	const steps = "steps: [{process: {use: it}}]\n"
	for outputs, want := range map[string][3]string{
		"{side: {file: side.csv}}":                 {"{\"k\":1}\n", "k,level\n,3\n", ""},
		"{side: {file: side.csv}, b: {file: end}}": {"", "k,level\n,3\n", "{\"k\":1}\n"},
	} {
		dir, stdout, err := run(t, steps+"outputs: "+outputs, it)
		side, _ := os.ReadFile(filepath.Join(dir, "side.csv"))
		end, _ := os.ReadFile(filepath.Join(dir, "end"))
		if got := [3]string{stdout, string(side), string(end)}; err != nil || got != want {
			t.Errorf("%s: got %q, %v", outputs, got, err)
		}
	}
	if _, _, err := run(t, steps+"outputs: {side: {file: a}, b: {file: b}, c: {file: c}}", it); err == nil || !strings.Contains(err.Error(), "nothing names the outputs b and c") {
		t.Errorf("with two left over: %v", err)
	}
}
