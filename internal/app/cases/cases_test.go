package cases

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/internal/app/plan"
)

func TestEveryExampleHasCasesThatPass(t *testing.T) {
	pipelines, err := filepath.Glob("../../../examples/*/pipeline.yaml")
	if err != nil || len(pipelines) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, pipeline := range pipelines {
		dir := filepath.Dir(pipeline)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			paths, err := Find(dir, connector.Registry{})
			if err != nil {
				t.Fatal(err)
			}
			if _, err := os.Stat(filepath.Join(dir, "main.go")); err == nil {
				return // only its own tests have its Go steps to play them with
			}
			for _, path := range paths {
				play(t, path)
			}
		})
	}
}

func play(t *testing.T, path string) {
	suite, err := Load(path, connector.Registry{})
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range suite.Cases {
		failures, err := suite.Run(t.Context(), &suite.Cases[i], plan.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, failure := range failures {
			t.Errorf("%s: %s: %s", c.Name, failure.Place, failure.Text)
		}
	}
}

func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("../../../examples/*/*.test.yaml")
	for _, path := range paths {
		if data, err := os.ReadFile(path); err == nil {
			f.Add(data)
		}
	}
	f.Add([]byte("cases: &a [{steps: *a, state: {s: {[1, 2]: *a}}, delete: {t: [[]]}, events: [{_headers: 1, _key: {}}]}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		suite, pipeline, err := parse(data, "pipeline.test.yaml")
		if err == nil && (pipeline == "" || len(suite.Cases) == 0 || len(suite.Cases[0].actions) == 0) {
			t.Fatalf("took a file that tests nothing: %+v", suite)
		}
	})
}
