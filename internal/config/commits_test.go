package config

import (
	"testing"
	"time"
)

func TestOnlyTheDefaultCommitIntervalStretches(t *testing.T) {
	for setting, want := range map[string]time.Duration{"": time.Second, "commit_interval: 100ms": 100 * time.Millisecond} {
		p, err := Parse([]byte("inputs: {a: {file: a.jsonl}}\n"+setting), "p.yaml")
		if err == nil {
			p, err = Resolve(*p)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := MaxCommitInterval(p); got != want {
			t.Errorf("with %q commits may be %v apart, want %v", setting, got, want)
		}
	}
}
