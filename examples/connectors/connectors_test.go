package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
)

func TestInbox(t *testing.T) {
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source {
		folder := t.TempDir()
		return connectortest.Source{
			New: func() connector.Source { return inbox{Folder: folder} },
			Add: func(events []connectortest.Event) {
				for _, event := range events {
					name := fmt.Sprintf("%09d.json", event.ID)
					check(t, os.WriteFile(filepath.Join(folder, name), event.JSON(), 0o600))
				}
			},
		}
	})
}

func TestOutbox(t *testing.T) {
	connectortest.TestSink(t, func(t *testing.T) connectortest.Sink {
		folder := t.TempDir()
		return connectortest.Sink{
			New:     func() connector.Sink { return outbox{Folder: folder} },
			Visible: func() [][]byte { return slices.Collect(readOutbox(t, folder).All()) },
		}
	})
}

func TestTheBinaryResumesWhereItStopped(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dir, "inbox"), os.DirFS("inbox")))
	for _, name := range []string{"pipeline.yaml", "pipeline.test.yaml"} {
		check(t, os.WriteFile(filepath.Join(dir, name), read(t, name), 0o600))
	}
	binary := filepath.Join(dir, "payments.exe")
	run(t, ".", "go", "build", "-o", binary)
	run(t, dir, binary, "test", "pipeline.yaml")

	run(t, dir, binary, "run", "pipeline.yaml", "--until-end")
	first := string(readOutbox(t, filepath.Join(dir, "outbox")))
	if !strings.Contains(string(read(t, "README.md")), "*.jsonl\n"+first+"```") {
		t.Errorf("the README does not have what the example wrote:\n%s", first)
	}

	check(t, os.WriteFile(filepath.Join(dir, "inbox", "0003.json"), []byte(`{"card":"18"}`), 0o600))
	run(t, dir, binary, "run", "pipeline.yaml", "--until-end")
	all := string(readOutbox(t, filepath.Join(dir, "outbox")))
	if all != first+`{"card":"18","valid":true}`+"\n" {
		t.Errorf("after a second run the outbox has:\n%s", all)
	}
}

func readOutbox(t *testing.T, folder string) (events connector.Batch) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.jsonl"))
	check(t, err)
	for _, path := range paths {
		events = append(events, read(t, path)...)
	}
	return events
}

func run(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return text
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
