//go:build services

package local_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/garnish/internal/testkit"
	"example.com/garnish/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Main(m)) }

// rig runs the real binary in a folder of its own, against a real broker.
type rig struct {
	*testkit.Kafka
	t     *testing.T
	dir   string
	group string
	seed  string // the broker that pipelines name
}

// logName is the file that has the messages of the runs that start began.
const logName = "garnish.log"

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Kafka: testkit.RealKafka(t), t: t, dir: t.TempDir(), group: testkit.UniqueName("local")}
	r.seed = r.Brokers[0]
	t.Cleanup(func() { _, _ = r.Admin.DeleteTopic(context.Background(), r.changelog()) }) // most runs make none
	return r
}

func (r *rig) changelog() string { return r.group + "-local-changelog" }

// pipeline takes a text that may begin with more settings of kafka.
func (r *rig) pipeline(format string, values ...any) {
	r.write("p.yaml", fmt.Sprintf("runner: local\nkafka:\n  brokers: [%q]\n  group: %s", r.seed, r.group)+fmt.Sprintf(format, values...))
}

func (r *rig) write(name, text string) {
	r.Must(os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

func (r *rig) append(name, text string) {
	file, err := os.OpenFile(filepath.Join(r.dir, name), os.O_APPEND|os.O_WRONLY, 0)
	r.Must(err)
	_, err = file.WriteString(text)
	r.Must(err)
	r.Must(file.Close())
}

func (r *rig) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.dir, name)) // an output that is not there yet is empty
	return string(data)
}

func (r *rig) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(r.t.Context(), product.Binary(), append([]string{"run", "p.yaml"}, args...)...)
	command.Dir = r.dir
	return command
}

func (r *rig) run(args ...string) {
	r.t.Helper()
	if output, err := r.command(args...).CombinedOutput(); err != nil {
		r.t.Fatalf("%v: %s", err, output)
	}
}

func (r *rig) fails(want string, args ...string) {
	r.t.Helper()
	if output, err := r.command(args...).CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
		r.t.Fatalf("got %v: %s; want a failure with %q", err, output, want)
	}
}

// start returns a function that ends the run with SIGKILL, or with SIGTERM and a clean exit.
func (r *rig) start(args ...string) (end func(syscall.Signal)) {
	log, err := os.OpenFile(filepath.Join(r.dir, logName), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	r.Must(err)
	defer log.Close()
	command := r.command(args...)
	command.Stderr = log
	r.Must(command.Start())
	r.t.Cleanup(func() {
		if _ = command.Wait(); r.t.Failed() { // the test's context has ended it
			r.t.Log(r.read(logName))
		}
	})
	return func(signal syscall.Signal) {
		r.t.Helper()
		r.Must(command.Process.Signal(signal))
		if err := command.Wait(); signal == syscall.SIGTERM && err != nil || signal == syscall.SIGKILL && command.ProcessState.Exited() {
			r.t.Fatalf("the run ended with %v", err)
		}
	}
}

func (r *rig) awaitLines(name string, count int) {
	r.t.Helper()
	testkit.Eventually(r.t, fmt.Sprintf("%s has %d lines", name, count), func() bool { return strings.Count(r.read(name), "\n") >= count })
}

func (r *rig) expect(name string, lines ...string) {
	r.t.Helper()
	if got, want := r.read(name), strings.Join(append(lines, ""), "\n"); got != want {
		r.t.Fatalf("%s has\n%swant\n%s", name, got, want)
	}
}

// tool returns the standard output of a program that is not ours.
func (r *rig) tool(input, name string, args ...string) string {
	r.t.Helper()
	var problems strings.Builder
	command := exec.CommandContext(r.t.Context(), name, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &problems
	output, err := command.Output()
	if err != nil {
		r.t.Fatalf("%s: %v: %s", name, err, problems.String())
	}
	return string(output)
}
