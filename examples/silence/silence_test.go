package main

import (
	"os"
	"slices"
	"testing"
	"time"

	"example.com/garnish/cli"
	"example.com/garnish/garnishtest"
	"example.com/garnish/step"
)

func TestTheCommandPlaysTheCasesWithItsStep(t *testing.T) {
	args := os.Args
	t.Cleanup(func() { os.Args = args })
	os.Args = []string{"silence", "test", "pipeline.yaml"}
	if status := cli.Main(silence); status != 0 {
		t.Errorf("the exit status is %d", status)
	}
}

func TestASilentDeviceRaisesOneAlert(t *testing.T) {
	p := garnishtest.Load(t, "pipeline.yaml", garnishtest.Options{Steps: []step.Definition{silence}})
	p.Send("readings", `{"device":"pump","ts":"2025-03-01T10:00:00Z"}`)
	p.Crash()
	p.Send("readings", `{"device":"pump","ts":"2025-03-01T10:04:00Z"}`)
	if got := garnishtest.Read[struct{ Reading int }](p, ""); len(got) != 2 || got[1].Reading != 2 {
		t.Errorf("the readings are %v", got)
	}

	p.Advance(4 * time.Minute)
	if got := p.Output("alerts"); got != nil {
		t.Errorf("too soon: %s", got)
	}
	p.Advance(2 * time.Minute)
	if got, want := p.Output("alerts"), []string{`{"device":"pump","last_seen":"2025-03-01T10:04:00Z"}`}; !slices.Equal(got, want) {
		t.Errorf("the alerts are %s", got)
	}
}
