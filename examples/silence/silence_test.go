package main

import (
	"slices"
	"testing"
	"time"

	"example.com/garnish/garnishtest"
	"example.com/garnish/step"
)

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
