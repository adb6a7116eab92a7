package process_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/cli"
	"example.com/garnish/internal/testkit/product"
)

// asGarnish makes the test binary a user's own build of garnish.
const asGarnish = "GARNISH_TEST_AS_PRODUCT"

func TestMain(m *testing.M) {
	if os.Getenv(asGarnish) != "" {
		os.Exit(cli.Main(goSteps...))
	}
	os.Exit(m.Run())
}

// A stage is where the inputs and outputs of a real run are.
type stage struct {
	top   string // settings for the top level
	place func(name string) string
	write func(input string, partition int, text string)
	read  func(atLeast int) []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startGarnish(t *testing.T, dir string, args ...string) *product.Process {
	return product.Start(t, garnishCommand(t, dir, args...))
}

func garnishCommand(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	command := exec.Command(self, args...)
	command.Dir, command.Env = dir, append(os.Environ(), asGarnish+"=1", "GORACE=atexit_sleep_ms=0")
	return command
}

// runWithKills writes a history in parts, and kills garnish once each has had an effect.
func runWithKills(t *testing.T, s subject, dir string, kills int, on stage) {
	must(t, os.WriteFile(filepath.Join(dir, "pipeline.yaml"), []byte(on.top+s.pipeline(on.place)), 0o600))
	for name, text := range s.files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	start := func(flags ...string) *product.Process {
		return startGarnish(t, dir, append([]string{"run", "pipeline.yaml"}, flags...)...)
	}
	history := drawHistory(rand.New(rand.NewPCG(1, 1)), 120*kills, lateness, s.inputs)
	for part := range slices.Chunk(history, 120) {
		before, process := len(on.read(0)), start()
		for i, a := range part {
			on.write(a.input, a.partition(), a.json())
			if i == len(part)/2 {
				process.Await("more output", func() bool { return len(on.read(0)) > before })
			}
		}
		process.Kill()
	}
	for _, input := range s.inputs {
		for partition := range partitions {
			on.write(input, partition, closing)
		}
	}
	start("--until-end").Exit(0)
	want := s.model(history)
	compare(t, on.read(len(want)), want, s.ignored...)
}

// inFiles is a stage of followed files.
func inFiles(t *testing.T, s subject, dir string) stage {
	appendTo := func(name, text string) {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		must(t, err)
		_, err = file.WriteString(text)
		must(t, err)
		must(t, file.Close())
	}
	return stage{
		top: "commit_interval: 5ms\n",
		place: func(name string) string {
			appendTo(name, "")
			if slices.Contains(s.inputs, name) {
				return "file: " + name + ", follow: true,"
			}
			return "file: " + name
		},
		write: func(input string, _ int, text string) { appendTo(input, text+"\n") },
		read: func(int) []string {
			text, err := os.ReadFile(filepath.Join(dir, "out"))
			must(t, err)
			return slices.Collect(strings.Lines(string(text)))
		},
	}
}

func TestTheLocalRunnerEqualsTheModelsThroughKills(t *testing.T) {
	for _, s := range append(slices.Clip(unordered), informing) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			runWithKills(t, s, dir, 3, inFiles(t, s, dir))
		})
	}
}

func TestTheModelsHoldThroughASavepoint(t *testing.T) {
	for _, s := range unordered {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			on, history := inFiles(t, s, dir), drawHistory(rand.New(rand.NewPCG(2, 2)), 240, lateness, s.inputs)
			must(t, os.WriteFile(filepath.Join(dir, "pipeline.yaml"), []byte(s.pipeline(on.place)), 0o600))
			for i, a := range history {
				on.write(a.input, 0, a.json())
				if i == len(history)/2 {
					startGarnish(t, dir, "run", "pipeline.yaml", "--until-end").Exit(0)
					startGarnish(t, dir, "savepoint", "pipeline.yaml", "half.savepoint").Exit(0)
				}
			}
			for _, input := range s.inputs {
				on.write(input, 0, closing)
			}
			before := len(on.read(0))
			startGarnish(t, dir, "run", "pipeline.yaml", "--until-end", "--state", "new", "--from", "half.savepoint").Exit(0)
			if before == 0 {
				t.Error("nothing came out before the savepoint")
			}
			compare(t, on.read(0), s.model(history), s.ignored...)
		})
	}
}

func TestAStoppedSequenceShowsTheEventsThatWait(t *testing.T) {
	dir := t.TempDir()
	on := inFiles(t, sequencing, dir)
	must(t, os.WriteFile(filepath.Join(dir, "pipeline.yaml"), []byte(sequencing.pipeline(on.place)), 0o600))
	waiting := arrival{id: 3, key: 1, at: epoch, input: "a"}.json()
	on.write("a", 0, waiting)
	startGarnish(t, dir, "run", "pipeline.yaml", "--until-end").Exit(0)
	shown, err := garnishCommand(t, dir, "state", "get", "pipeline.yaml", "subject", "1").Output()
	must(t, err)
	compare(t, []string{string(shown)}, []string{`{"patterns":[{"waiting":{"a":[` + waiting + `],"b":[]}}]}`})
}

func TestAFileADayGivesTheAnswersOfOneLongFile(t *testing.T) {
	for _, s := range builtIn {
		t.Run(s.name, func(t *testing.T) {
			s.defaults = true
			dir := t.TempDir()
			history := drawHistory(rand.New(rand.NewPCG(3, 3)), 180, 40, s.inputs[:1])
			for i := range history { // each day has one input's events, so that they arrive in a known order
				history[i].input = s.inputs[i/30%len(s.inputs)]
			}
			place := func(name string) string {
				if slices.Contains(s.inputs, name) {
					return "file: '" + name + "-*.jsonl',"
				}
				return "file: " + name
			}
			must(t, os.WriteFile(filepath.Join(dir, "pipeline.yaml"), []byte(s.pipeline(place)), 0o600))
			for _, input := range s.inputs {
				must(t, os.WriteFile(filepath.Join(dir, input+"-0.jsonl"), nil, 0o600))
			}
			for part := range slices.Chunk(history, 30) {
				var text []byte
				for _, a := range part {
					text = append(text, a.json()+"\n"...)
				}
				must(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%03d.jsonl", part[0].input, part[0].id)), text, 0o600))
				startGarnish(t, dir, "run", "pipeline.yaml", "--state", "state").Exit(0)
			}
			out, err := os.ReadFile(filepath.Join(dir, "out"))
			must(t, err)
			compare(t, slices.Collect(strings.Lines(string(out))), s.model(history), append(s.ignored, "late")...)
		})
	}
}
