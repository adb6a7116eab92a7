package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md")

const referenceFile = "../../docs/settings.md"

// In these texts ´ stands for a backquote.
const referenceIntro = `# Settings

<!-- Generated from package pipeline by: go test ./internal/config -update -->

Every setting of a pipeline file. ´garnish check FILE´ reports all problems at once, each as
´FILE:LINE:COLUMN: what is wrong´.

´´´yaml
inputs:
  orders: {file: orders.jsonl, time: ts}
tables:
  rates: {file: rates.csv, key: currency, time: date}
steps:
  - join: {table: rates, key: currency, into: rate, as_of: true, on_miss: unmatched}
  - set:
      eur: round(amount / rate.rate, 2)
outputs:
  enriched: {file: enriched.csv}
  unmatched: {file: unmatched.jsonl}
´´´

## Values

| Kind | How it is written |
|---|---|
| duration | ´500ms´, ´30s´, ´5m´, ´24h´, ´7d´, ´2w´, ´1h30m´. Only ´lateness´, ´delay´ and the short form of ´wait´ may be 0 |
| size | ´256MiB´, ´2GB´, or a number of bytes. ´KB´ is 1000; ´KiB´ and ´K´ are 1024 |
| one or a list | ´key: id´ or ´key: [region, id]´ |
| path | Relative to the pipeline file, also in ´sqlite:PATH´ and ´${file:PATH}´ |
| field | A name or a dotted path. A key may also be ´_key´ or ´_headers.NAME´; copy ´_input´ and ´_time´ to a field with ´set´ |
| expression | [expr](https://expr-lang.org). Put it in quotes if it starts with ´!´, ´[´, ´{´ or a quote, or holds a colon and a space or, inside ´{ }´, a comma. Null is written ´null´. Text needs its own quotes: ´status: "'new'"´ |

The file is UTF-8, or UTF-16 with a byte-order mark. Windows-1252 and the like are read if only
comments go beyond ASCII. Anchors and merge keys (´<<: *name´) work. A key that is given twice is an error.

## Variables and secrets

| In any value | Gives |
|---|---|
| ´${NAME}´ | The environment variable; an error if it is not set |
| ´${NAME:-default}´ | The variable, or the default if it is unset or empty |
| ´${file:PATH}´ | The file's contents, without the final line break |
| ´$${´ | A literal ´${´ |

Variables are replaced after the YAML is parsed, so they cannot change its structure. Inside ´{ }´
or ´[ ]´, put the value in quotes.

Messages show ´***´ for Kafka's and the registry's credentials, passwords and tokens in URLs, header
values, the contents of ´${file:PATH}´, variables with names such as ´DB_PASSWORD´ or ´API_KEY´, and
variables used in a URL or a header.
Hosts, ports and short ordinary values stay readable. A secret of under 8 bytes is hidden where it
is a whole word, and one of under 4 bytes only in quotes or in a URL.
`

var referenceTitles = map[string]string{
	"Spec":      "Top level",
	"Source":    "Sources",
	"Input":     "Inputs",
	"Table":     "Tables",
	"Step":      "Steps",
	"Output":    "Outputs",
	"OnDemand":  "On demand",
	"Alternate": "Alternate keys",
	"Patterns":  "Parse",
}

func referenceTitle(t reflect.Type) string {
	if title, ok := referenceTitles[t.Name()]; ok {
		return title
	}
	return t.Name()
}

func referencePage() string {
	var page strings.Builder
	page.WriteString(referenceIntro)
	source, types := reflect.TypeFor[Source](), objectTypes(reflect.TypeFor[Pipeline](), nil)
	types = slices.DeleteFunc(types, func(t reflect.Type) bool { return t == source }) // it follows the inputs
	for _, t := range slices.Insert(types, slices.Index(types, reflect.TypeFor[Input]())+1, source) {
		fmt.Fprintf(&page, "\n## %s\n\n", referenceTitle(t))
		if _, embeds := t.FieldByName(source.Name()); embeds {
			page.WriteString("Every setting of [a source](#sources), and:\n\n")
		} else if t == source {
			page.WriteString("For inputs, tables and history. A source has exactly one of ´file´, ´topic´, ´sql´, ´http´ and [´use´](connectors.md).\n\n")
		} else if t == reflect.TypeFor[Step]() {
			page.WriteString("Beside ´name´ and ´when´, a step has exactly one of these settings.\n\n")
		}
		page.WriteString("| Setting | Value | Default | Meaning |\n|---|---|---|---|\n")
		for _, s := range settingsOf(t) {
			if t == source || t.Field(s.field.Index[0]).Type != source {
				page.WriteString(referenceRow(s))
			}
		}
	}
	return strings.ReplaceAll(page.String(), "´", "`")
}

func referenceRow(s setting) string {
	value := formOf(s).name
	if inner := objectOf(s); inner != nil {
		value = fmt.Sprintf("[%s](#%s)", value, strings.ToLower(strings.ReplaceAll(referenceTitle(inner), " ", "-")))
	}
	if choices := "´" + strings.Join(s.enum, "´, ´") + "´"; len(s.enum) > 0 && value == "text" {
		value = choices
	} else if len(s.enum) > 0 {
		value += " of " + choices
	}
	fallback := ""
	if s.is("required") {
		fallback = "required"
	} else if s.fallback != "" {
		fallback = "´" + s.fallback + "´"
	}
	return fmt.Sprintf("| ´%s´ | %s | %s | %s |\n", s.name, value, fallback, s.doc)
}

func TestReferenceIsCurrent(t *testing.T) {
	want := referencePage()
	if *update {
		if err := os.WriteFile(referenceFile, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referenceFile)
	if err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
		t.Errorf("docs/settings.md is stale (%v); run: go test ./internal/config -update", err)
	}
}

func TestReferenceExampleIsValid(t *testing.T) {
	_, example, _ := strings.Cut(referenceIntro, "´´´yaml")
	example, _, _ = strings.Cut(example, "´´´")
	mustParse(t, example, "p.yaml")
}

func TestSchemaDescribesEverySetting(t *testing.T) {
	var root schema
	if err := json.Unmarshal(Schema(), &root); err != nil {
		t.Fatal(err)
	}
	for _, m := range regexp.MustCompile(`#/\$defs/(\w+)`).FindAllSubmatch(Schema(), -1) {
		if root.Definitions[string(m[1])] == nil {
			t.Errorf("%s is not defined", m[0])
		}
	}
	root.Definitions["Spec"] = &root
	for _, object := range objectTypes(reflect.TypeFor[Pipeline](), nil) {
		for _, s := range settingsOf(object) {
			if p := root.Definitions[object.Name()].Properties[s.name]; p == nil || p.Description == "" {
				t.Errorf("%s.%s has no description", object.Name(), s.name)
			}
		}
	}
}
