package garnish_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

// shownQuestion matches a curl command's path and body, and the reply under it.
var shownQuestion = regexp.MustCompile("curl '?localhost:8080([^' ]+)'?(?: -d '(.*)')?\n```\n```json\n([^`]*)")

func TestTheCardPaymentsExampleAnswersAsTheManualShows(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("examples/card-payments")); err != nil {
		t.Fatal(err)
	}
	stolen := filepath.Join(dir, "stolen.jsonl")
	_ = os.Remove(stolen) // whoever has run the example has one
	pipeline, err := garnish.Load(filepath.Join(dir, "pipeline.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	served := startInstance(t, pipeline)
	testkit.Eventually(t, "the stolen card", func() bool {
		text, _ := os.ReadFile(stolen)
		return string(text) == `{"card":"ada","probes":[5,6],"big":7}`+"\n"
	})
	for _, path := range []string{"examples/card-payments/README.md", "docs/asking.md"} {
		page, _ := os.ReadFile(path)
		shown := shownQuestion.FindAllStringSubmatch(string(page), -1)
		if shown == nil {
			t.Errorf("%s shows no question", path)
		}
		for _, question := range shown {
			method := http.MethodGet
			if question[2] != "" {
				method = http.MethodPost
			}
			var want bytes.Buffer
			err := json.Compact(&want, []byte(question[3]))
			got, _ := served.ask(t, method, question[1], question[2])
			if err != nil || strings.TrimSpace(got) != want.String() {
				t.Errorf("%s: got %s, and it shows %s", path, got, question[3])
			}
		}
	}
}
