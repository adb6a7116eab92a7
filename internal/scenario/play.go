package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/testkit/product"
)

// player is a script being run.
type player struct {
	*pipeline
	t        *testing.T
	backend  Backend
	dir      string
	process  *product.Process
	expected map[string][]string // by output
	marked   time.Time
}

func play(t *testing.T, script string, backend Backend) {
	settings, commands, _ := strings.Cut(script, "\n---\n")
	placed, err := place(settings, backend)
	if err != nil {
		t.Fatal(err)
	}
	p := &player{pipeline: placed, t: t, backend: backend, dir: t.TempDir(), expected: map[string][]string{}}
	if err := os.WriteFile(filepath.Join(p.dir, "pipeline.yaml"), p.text, 0o600); err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(commands, "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if err := p.do(line); err != nil {
			t.Fatalf("line %d: %s: %v", strings.Count(settings, "\n")+3+i, line, err)
		}
	}
	if p.process.Running() {
		p.process.Stop()
	}
	if err := p.checkOutputs(true); err != nil {
		t.Fatalf("at the end: %v", err)
	}
}

func (p *player) do(line string) error {
	command, arguments, _ := strings.Cut(line, " ")
	name, rest, _ := strings.Cut(arguments, " ")
	switch command {
	case "start":
		p.process = product.Start(p.t, product.Command(p.dir, "run", "pipeline.yaml"))
		p.process.Await("the first log line", func() bool { return p.process.Log() != "" })
	case "stop":
		p.process.Stop()
	case "kill":
		p.process.Kill()
	case "fails":
		p.process.Exit(1, arguments)
	case "logs":
		p.process.AwaitLog(arguments)
	case "event":
		return p.backend.Event(name, rest)
	case "row":
		return p.backend.Row(p.tables[name], rest)
	case "delete":
		key, at, _ := strings.Cut(rest, " ")
		return p.backend.Delete(p.tables[name], key, at)
	case "expect":
		return p.expect(name, rest)
	case "mark":
		p.marked = time.Now()
	case "quiet", "elapsed":
		return p.checkTime(command, arguments)
	default:
		return fmt.Errorf("there is no command %q", command)
	}
	return nil
}

func (p *player) checkTime(command, duration string) error {
	length, err := time.ParseDuration(duration)
	switch {
	case err != nil:
		return err
	case command == "quiet":
		time.Sleep(length)
		return p.checkOutputs(false)
	case time.Since(p.marked) < length:
		return fmt.Errorf("only %v has passed", time.Since(p.marked))
	}
	return nil
}

func (p *player) expect(output, record string) (err error) {
	p.expected[output] = append(p.expected[output], record)
	want := p.expected[output]
	var got []string
	p.process.Await(record+" in "+output, func() bool {
		got, err = p.backend.Read(output)
		return err != nil || len(got) >= len(want)
	})
	if err != nil {
		return err
	}
	return compare(output, got[:len(want)], want)
}

// checkOutputs allows for records that a restart has yet to write again, unless whole.
func (p *player) checkOutputs(whole bool) error {
	for _, output := range p.outputs {
		got, err := p.backend.Read(output)
		if err != nil {
			return err
		}
		want := p.expected[output]
		if !whole {
			want = want[:min(len(want), len(got))]
		}
		if err := compare(output, got, want); err != nil {
			return err
		}
	}
	return nil
}

func compare(output string, got, want []string) error {
	same := slices.EqualFunc(got, want, func(got, want string) bool {
		var a, b any
		return json.Unmarshal([]byte(got), &a) == nil && json.Unmarshal([]byte(want), &b) == nil && matches(a, b)
	})
	if !same {
		return fmt.Errorf("output %s has\n%s\nand should have\n%s", output, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return nil
}

func matches(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		return ok && maps.EqualFunc(got, want, matches)
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(got, want, matches)
	}
	return want == "*" || got == want
}
