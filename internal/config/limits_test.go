package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADataFileIsNotTakenForAPipeline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	if err := os.WriteFile(path, make([]byte, maxFileBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "larger than 4 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestPipelinesPastTheLimitsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"a: [" + strings.Repeat("1,", maxNodes) + "]":                             "too large or too deep",
		"a: " + strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1): "too large or too deep",
		"commit_interval: " + strings.Repeat("1", 1000) + "s":                     "is not a duration",
	} {
		if _, err := Parse([]byte(text), "p.yaml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %.200v, want %q", text, err, want)
		}
	}
}
