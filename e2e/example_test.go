package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit/product"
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

func TestOrderBookExampleMatchesItsReadme(t *testing.T) {
	s := newSite(t)
	s.check(os.CopyFS(s.dir, os.DirFS("../examples/order-book")))
	s.check(product.Command(s.dir, "run", "pipeline.yaml", "--quiet").Run())
	got, err := product.Command(s.dir, "run", "show.yaml", "--quiet").Output()
	s.check(err)
	if bad := s.read("bad.jsonl"); string(got) != s.transcript("order-book", "show.yaml --quiet") || bad != s.transcript("order-book", "cat bad.jsonl") {
		t.Errorf("the example printed\n%s\nand wrote\n%s", got, bad)
	}
}

func TestAuctionsExampleMatchesItsReadme(t *testing.T) {
	s := newSite(t)
	s.check(os.CopyFS(s.dir, os.DirFS("../examples/auctions")))
	got, err := product.Command(s.dir, "run", "pipeline.yaml", "--quiet").Output()
	s.check(err)
	if scored := s.read("scored.csv"); string(got) != s.transcript("auctions", "pipeline.yaml --quiet") || scored != s.transcript("auctions", "cat scored.csv") {
		t.Errorf("the example printed\n%s\nand wrote\n%s", got, scored)
	}
}
