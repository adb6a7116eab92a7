package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The module gets this one's requirements, so that the test needs no network.
func TestTheGoStepExampleWorksAsAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	run := func(stdin string, command ...string) string {
		t.Helper()
		var log strings.Builder
		c := exec.CommandContext(t.Context(), command[0], command[1:]...)
		c.Dir, c.Stdin, c.Stderr = dir, strings.NewReader(stdin), &log
		output, err := c.Output()
		if err != nil {
			t.Fatalf("%s: %v\n%s%s", command, err, output, &log)
		}
		return string(output)
	}
	read := func(path ...string) string {
		text, err := os.ReadFile(filepath.Join(path...))
		check(err)
		return string(text)
	}
	checkout, err := filepath.Abs("..")
	check(err)
	check(os.CopyFS(dir, os.DirFS("../examples/silence")))
	for _, name := range []string{"go.mod", "go.sum"} {
		check(os.WriteFile(filepath.Join(dir, name), []byte(read(checkout, name)), 0o600))
	}
	run("", "go", "mod", "edit", "-module", "mystep", "-require", "example.com/garnish@v0.0.0", "-replace", "example.com/garnish="+checkout)
	run("", "go", "build", "-o", "mystep.exe")

	events := run(read(dir, "readings.jsonl"), filepath.Join(dir, "mystep.exe"), "run", "pipeline.yaml", "--quiet")
	transcript := "<readings.jsonl\n" + events + "$ cat alerts.jsonl\n" + read(dir, "alerts.jsonl") + "```"
	if !strings.Contains(read(dir, "README.md"), transcript) {
		t.Errorf("the README does not have what the example printed:\n%s", transcript)
	}
	if !strings.Contains(read(checkout, "docs", "steps-in-go.md"), read(dir, "silence.go")) {
		t.Error("the manual's copy of the step is stale")
	}
}
