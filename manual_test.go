package garnish_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/garnish"
	"example.com/garnish/connector"
)

var (
	codeBlock    = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	codeSpan     = regexp.MustCompile("`[^`]*`")
	link         = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

// manual returns the text of each page by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/README.md"} {
		paths, _ := filepath.Glob(pattern)
		if paths == nil {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

func anchorsOf(page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for path, page := range pages {
		if filepath.Dir(path) == "docs" && !strings.Contains(pages["README.md"], "("+filepath.ToSlash(path)+")") {
			t.Errorf("the README does not list %s", path)
		}
		for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), ""), -1) {
			target, anchor := path, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading #%s", path, target, anchor)
			}
		}
	}
}

// loaderOf returns a loader with stand-ins for the connectors that a page adds.
func loaderOf(page string) garnish.Loader {
	if filepath.Base(page) != "connectors.md" {
		return garnish.Loader{}
	}
	type settings struct{ Folder string }
	inbox := func(settings) (connector.Source, error) { return connector.FromChannel[any](nil), nil }
	outbox := func(settings) (connector.Sink, error) { return connector.ToChannel[any](nil), nil }
	return garnish.Loader{Connectors: connector.Registry{
		Sources:   connector.Sources{"inbox": connector.WithSettings(inbox)},
		Sinks:     connector.Sinks{"outbox": connector.WithSettings(outbox)},
		Functions: connector.Functions{"luhn": connector.Func1(func(string) (bool, error) { return true, nil })},
	}}
}

// A block of YAML that has inputs is a whole pipeline.
func TestTheManualsPipelinesPassTheirChecks(t *testing.T) {
	t.Setenv("BROKERS", "localhost:9092")
	t.Setenv("PG", "postgres://localhost/shop")
	t.Setenv("REGISTRY_PASSWORD", "a-password")
	checked := 0
	for path, page := range manual(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
			if block[1] != "yaml" || !strings.Contains("\n"+block[2], "\ninputs:") {
				continue
			}
			checked++
			if _, err := loaderOf(path).Parse([]byte(block[2]), "pipeline.yaml"); err != nil {
				t.Errorf("%s: %v\n%s", path, err, block[2])
			}
		}
	}
	if checked == 0 {
		t.Error("the manual has no pipelines")
	}
}
