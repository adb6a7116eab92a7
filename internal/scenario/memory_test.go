package scenario_test

import (
	"testing"

	"example.com/garnish/internal/sandbox"
	"example.com/garnish/internal/scenario"
)

func TestInMemory(t *testing.T) { scenario.RunInMemory(t, sandbox.Layout{}) }
