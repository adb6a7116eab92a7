// Package e2e tests the real binary as users run it: with files that change,
// signals, crashes and sources that fail.
package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/internal/base/report"
	"example.com/garnish/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Main(m)) }

// site is a folder with a pipeline, and the latest process that was run there.
type site struct {
	*product.Process
	t   *testing.T
	dir string
}

// newSite also makes the test parallel.
func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{t: t, dir: t.TempDir()}
}

const (
	followed = "file: events.jsonl, follow: true"
	userLog  = "file: users.jsonl, follow: true, key: id"
)

// pipeline joins the field user with the table users, and writes to out.jsonl.
// An event that finds its row gains that row's name.
func (s *site) pipeline(input, table, join string) {
	s.write("pipeline.yaml", fmt.Sprintf(`inputs:
  events: {%s}
tables:
  users: {%s}
steps:
  - join: {table: users, key: user, into: ., fields: [name], %s}
outputs:
  out: {file: out.jsonl}
`, input, table, join))
}

func (s *site) edit(old, replacement string) {
	s.t.Helper()
	text := s.read("pipeline.yaml")
	if !strings.Contains(text, old) {
		s.t.Fatalf("the pipeline lacks %q", old)
	}
	s.write("pipeline.yaml", strings.ReplaceAll(text, old, replacement))
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) { s.check(os.WriteFile(s.path(name), []byte(text), 0o600)) }

func (s *site) rename(from, to string) { s.check(os.Rename(s.path(from), s.path(to))) }

func (s *site) replace(name, text string) {
	s.write("next", text)
	s.rename("next", name)
}

func (s *site) append(name, text string) {
	file, err := os.OpenFile(s.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	s.check(err)
	_, err = file.WriteString(text)
	s.check(errors.Join(err, file.Close()))
}

// read takes a missing file for an empty one, and so does size.
func (s *site) read(name string) string {
	text, err := os.ReadFile(s.path(name))
	if !errors.Is(err, fs.ErrNotExist) {
		s.check(err)
	}
	return string(text)
}

func (s *site) size(name string) int64 {
	if info, err := os.Stat(s.path(name)); err == nil {
		return info.Size()
	}
	return 0
}

func (s *site) command(flags ...string) *exec.Cmd {
	return product.Command(s.dir, append([]string{"run", "pipeline.yaml", "--report", "report.json"}, flags...)...)
}

func (s *site) launch(command *exec.Cmd) *site {
	s.Process = product.Start(s.t, command)
	return s
}

func (s *site) start(flags ...string) *site { return s.launch(s.command(flags...)) }

// pipe starts a run, and returns its standard input.
func (s *site) pipe(flags ...string) io.WriteCloser {
	command := s.command(flags...)
	stdin, err := command.StdinPipe()
	s.check(err)
	s.launch(command)
	return stdin
}

func (s *site) summary() (summary report.Summary) {
	s.check(json.Unmarshal([]byte(s.read("report.json")), &summary))
	return summary
}

func events(users ...string) (text string) {
	for _, user := range users {
		text += fmt.Sprintf("{\"user\":%q}\n", user)
	}
	return text
}

func (s *site) send(users ...string) { s.append("events.jsonl", events(users...)) }

func row(id, name string) string { return fmt.Sprintf("{\"id\":%q,\"name\":%q}\n", id, name) }

// lines joins a line for each number below count.
func lines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i))
	}
	return text.String()
}

// results gives, for each whole line of out.jsonl, its name or why it has none.
func (s *site) results() (results []string) {
	text := s.read("out.jsonl")
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var out struct {
			Name string
			Miss struct{ Users string } `json:"_miss"`
		}
		s.check(json.Unmarshal([]byte(line), &out))
		results = append(results, out.Name+out.Miss.Users)
	}
	return results
}

// expect waits for the whole of the output.
func (s *site) expect(want ...string) {
	s.t.Helper()
	s.Await(fmt.Sprint(want), func() bool { return len(s.results()) >= len(want) })
	if got := s.results(); !slices.Equal(got, want) {
		s.t.Fatalf("got %q, want %q; the log:\n%s", got, want, s.Log())
	}
}

// ask sends one event, and returns its result.
func (s *site) ask(user string) string {
	s.t.Helper()
	before := len(s.results())
	s.send(user)
	s.Await("the event for "+user, func() bool { return len(s.results()) > before })
	return s.results()[before]
}

func (s *site) answers(user, want string) {
	s.t.Helper()
	if got := s.ask(user); got != want {
		s.t.Fatalf("%s gets %q, want %q; the log:\n%s", user, got, want, s.Log())
	}
}

func (s *site) comesToAnswer(user, want string) {
	s.t.Helper()
	s.Await(user+" to get "+want, func() bool { return s.ask(user) == want })
}

func (s *site) keepsSecret(secret string) {
	s.t.Helper()
	if said := s.Log() + s.read("report.json") + s.read("out.jsonl"); strings.Contains(said, secret) {
		s.t.Errorf("the secret shows:\n%s", said)
	}
}
