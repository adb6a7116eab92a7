package correct_test

import (
	"log/slog"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/internal/app/cases"
	"example.com/garnish/internal/app/plan"
)

func TestCases(t *testing.T) {
	paths, err := cases.Find("testdata", connector.Registry{})
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		suite, err := cases.Load(path, connector.Registry{})
		if err != nil {
			t.Fatal(err)
		}
		for i := range suite.Cases {
			t.Run(suite.Cases[i].Name, func(t *testing.T) {
				failures, err := suite.Run(t.Context(), &suite.Cases[i], plan.Options{Log: slog.New(slog.DiscardHandler)})
				if failures != nil || err != nil {
					t.Errorf("%s: %+v, %v", path, failures, err)
				}
			})
		}
	}
}
