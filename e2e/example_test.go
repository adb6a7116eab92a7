package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestLateRowExampleMatchesItsReadme(t *testing.T) {
	s := newSite(t)
	readme, err := os.ReadFile("../examples/late-row/README.md")
	s.check(err)
	_, transcript, _ := strings.Cut(string(readme), "run.sh\n")
	want, _, _ := strings.Cut(transcript, "```")

	var got strings.Builder
	script, garnish := exec.Command("../examples/late-row/run.sh"), s.command()
	script.Stdout, script.Env = &got, garnish.Env
	script.Env = append(script.Env, "GARNISH="+garnish.Path)
	s.launch(script).Exit(0)
	if got.String() != want {
		t.Errorf("the example printed\n%s", &got)
	}
}
