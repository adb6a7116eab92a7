package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

func validate(t *testing.T, kind string, text []byte) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemas[kind]()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal(text, &value); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	value, err = jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json").Validate(value)
}

func TestTheSchemasAcceptTheExamples(t *testing.T) {
	for kind, name := range map[string]string{"pipeline": "pipeline.yaml", "rules": "rules.yaml", "cases": "pipeline.test.yaml"} {
		paths, _ := filepath.Glob("../examples/*/" + name)
		if paths == nil {
			t.Errorf("no example has a %s", name)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if err := validate(t, kind, text); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestTheSchemasRefuseMistakes(t *testing.T) {
	for _, mistake := range []struct{ kind, text string }{
		{"pipeline", "{inputs: {a: {fiel: a.csv}}}"},
		{"rules", "[{id: a, compute: {n: {fn: cuont}}}]"},
		{"rules", "[{id: a, priority: high}]"},
		{"cases", "{cases: [{expcet: []}]}"},
		{"cases", "{cases: [{steps: [{name: a}]}]}"},
	} {
		if validate(t, mistake.kind, []byte(mistake.text)) == nil {
			t.Errorf("the schema of %s accepts %s", mistake.kind, mistake.text)
		}
	}
}
