package scenario_test

import (
	"testing"

	"example.com/garnish/internal/app/scenario"
	"example.com/garnish/internal/run/sandbox"
)

func TestInMemory(t *testing.T) { scenario.RunInMemory(t, sandbox.Layout{}) }
