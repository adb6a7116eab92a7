package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// player is a script being run.
type player struct {
	*pipeline
	backend  Backend
	host     host
	expected map[string][]string // by output
	marked   time.Time
}

func play(t *testing.T, script string, placed *pipeline, backend Backend, host host) {
	settings, commands, _ := strings.Cut(script, "\n---\n")
	p := &player{pipeline: placed, backend: backend, host: host, expected: map[string][]string{}}
	for i, line := range strings.Split(commands, "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if err := p.do(line); err != nil {
			t.Fatalf("line %d: %s: %v", strings.Count(settings, "\n")+3+i, line, err)
		}
	}
	host.stop()
	if err := p.checkOutputs(true); err != nil {
		t.Fatalf("at the end: %v", err)
	}
}

func (p *player) do(line string) error {
	command, arguments, _ := strings.Cut(line, " ")
	name, rest, _ := strings.Cut(arguments, " ")
	switch command {
	case "start":
		p.host.start()
	case "stop":
		p.host.stop()
	case "kill":
		p.host.kill()
	case "fails":
		p.host.fails(arguments)
	case "logs":
		p.host.logs(arguments)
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
		p.marked = p.host.now()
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
		p.host.sleep(length)
		return p.checkOutputs(false)
	case p.host.now().Sub(p.marked) < length:
		return fmt.Errorf("only %v has passed", p.host.now().Sub(p.marked))
	}
	return nil
}

func (p *player) expect(output, record string) (err error) {
	p.expected[output] = append(p.expected[output], record)
	want := p.expected[output]
	var got []string
	p.host.await(record+" in "+output, func() bool {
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
