package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

// A page shows a file in a block that follows its name, and a command with what it prints.
var shownFileOrCommand = regexp.MustCompile("(?s)\n`([\\w.-]+)`:\n\n```\\w+\n(.*?)```|```console\n\\$ ([^\n]*)\n(.*?)```")

func TestPagesShowWhatCommandsPrint(t *testing.T) {
	for _, name := range []string{"explain.md", "testing.md", "tutorial.md"} {
		t.Run(name, func(t *testing.T) { followPage(t, readPage(t, name)) })
	}
}

func TestEachRecipeWorksInAnEmptyFolder(t *testing.T) {
	for _, recipe := range strings.Split(readPage(t, "cookbook.md"), "\n## ")[1:] {
		question, _, _ := strings.Cut(recipe, "\n")
		t.Run(question, func(t *testing.T) { followPage(t, recipe) })
	}
}

func readPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// followPage saves the files and runs the commands of a page, in the order that a reader would.
func followPage(t *testing.T, page string) {
	t.Helper()
	dir := t.TempDir()
	commands := 0
	for _, shown := range shownFileOrCommand.FindAllStringSubmatch(page, -1) {
		file, content, command, want := shown[1], shown[2], shown[3], shown[4]
		if file != "" {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			continue
		}
		commands++
		shell := exec.Command("sh", "-c", `garnish() { "$0" "$@"; }; `+command, product.Binary())
		shell.Dir = dir
		shell.Env = product.Command(dir).Env
		if got, _ := shell.CombinedOutput(); string(got) != want {
			t.Errorf("%s prints\n%s", command, got)
		}
	}
	if commands == 0 {
		t.Error("it shows no command")
	}
}
