package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

// A page shows a file in a block that follows its name, and a command with what it prints.
var (
	shownFile    = regexp.MustCompile("(?s)\n`([\\w.-]+)`:\n\n```\\w+\n(.*?)```")
	shownCommand = regexp.MustCompile("(?s)```console\n\\$ garnish ([^\n]*)\n(.*?)```")
)

func TestPagesShowWhatCommandsPrint(t *testing.T) {
	for _, name := range []string{"explain.md", "testing.md"} {
		page, err := os.ReadFile(filepath.Join("../docs", name))
		if err != nil {
			t.Fatal(err)
		}
		dir, commands := t.TempDir(), shownCommand.FindAllSubmatch(page, -1)
		for _, file := range shownFile.FindAllSubmatch(page, -1) {
			if err := os.WriteFile(filepath.Join(dir, string(file[1])), file[2], 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if commands == nil {
			t.Errorf("%s shows no command", name)
		}
		for _, shown := range commands {
			shell := exec.Command("sh", "-c", `"$0" `+string(shown[1]), product.Binary())
			shell.Dir, shell.Env = dir, product.Command(dir).Env
			if got, _ := shell.CombinedOutput(); string(got) != string(shown[2]) {
				t.Errorf("%s: garnish %s prints\n%s", name, shown[1], got)
			}
		}
	}
}
