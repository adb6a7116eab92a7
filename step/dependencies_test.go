package step_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A module that only defines steps or connectors must not have to build the engine.
func TestStepAndConnectorDependOnNoStoreClientOrFormat(t *testing.T) {
	allowed := []string{
		"example.com/garnish/step",
		"example.com/garnish/connector",
		"example.com/garnish/internal/base/prefetch",
		"example.com/garnish/internal/base/wire",
		"example.com/garnish/internal/data/event",
		"example.com/garnish/internal/steps/process/host",
		"golang.org/x/sys/cpu",
		"golang.org/x/text/transform",
		"golang.org/x/text/unicode/norm",
	}
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".", "../connector").Output()
	if err != nil {
		t.Fatal(err)
	}
	for path := range strings.FieldsSeq(string(listed)) {
		if !slices.Contains(allowed, path) {
			t.Errorf("step or connector depends on %s", path)
		}
	}
}
