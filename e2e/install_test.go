//go:build services

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"example.com/garnish/internal/testkit/product"
)

func TestInstalledFromAnArchive(t *testing.T) {
	dir, name := t.TempDir(), "garnish_v1.2.3_"+runtime.GOOS+"_"+runtime.GOARCH
	outputOf(t, "..", "go", "run", "./scripts/release", "-version", "v1.2.3", "-out", dir, "-targets", runtime.GOOS+"/"+runtime.GOARCH, "-trimpath=false")
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(textOf(t, dir, name+".tar.gz"))), name)
	if got := textOf(t, dir, "SHA256SUMS"); got != want {
		t.Errorf("the checksums are %q, want %q", got, want)
	}
	outputOf(t, dir, "tar", "-xzf", name+".tar.gz")
	top := filepath.Join(dir, name)
	binary := filepath.Join(top, "garnish")
	if got := outputOf(t, top, binary, "--version"); !strings.HasPrefix(got, "garnish version v1.2.3 ") {
		t.Errorf("--version printed %q", got)
	}
	notices := textOf(t, top, "NOTICES.txt")
	for line := range strings.Lines(outputOf(t, top, "go", "version", "-m", binary)) {
		if fields := strings.Fields(line); fields[0] == "dep" && !strings.Contains(notices, "= "+fields[1]+" ") {
			t.Errorf("the notices lack %s", fields[1])
		}
	}
	tryInstalled(t, top, binary)
}

func TestInstalledFromAClone(t *testing.T) {
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	// The build cache knows packages by their folder, so each run uses the same.
	clone, bin := filepath.Join(os.TempDir(), fmt.Sprintf("garnish-clone-%.6x", sha256.Sum256([]byte(checkout)))), t.TempDir()
	remove := func() {
		if err := os.RemoveAll(clone); err != nil {
			t.Error(err)
		}
	}
	remove()
	t.Cleanup(remove)
	outputOf(t, bin, "git", "clone", "--quiet", "--depth=1", "file://"+checkout, clone)
	outputOf(t, clone, "env", "GOBIN="+bin, "go", "install", "./cmd/garnish")
	tryInstalled(t, clone, filepath.Join(bin, "garnish"))
}

// tryInstalled runs the README's example in top, and the demo in an empty folder.
func tryInstalled(t *testing.T, top, binary string) {
	const example = "examples/orders/pipeline.yaml"
	if !strings.Contains(textOf(t, top, "README.md"), "run "+example) {
		t.Error("the README no longer runs " + example)
	}
	if got := outputOf(t, top, binary, "run", example); got != textOf(t, top, "examples/orders/expected.jsonl") {
		t.Errorf("the example printed\n%s", got)
	}

	dir := t.TempDir()
	printed, err := os.Create(filepath.Join(dir, "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer printed.Close()
	command := exec.Command(binary, "demo", "--listen", "0")
	command.Dir, command.Stdout, command.Env = t.TempDir(), printed, append(os.Environ(), "GARNISH_TOKEN=")
	demo, address := product.Start(t, command), ""
	dashboard := regexp.MustCompile(`http://[^/\s]+`)
	demo.Await("the dashboard's address", func() bool {
		address = dashboard.FindString(textOf(t, printed.Name()))
		return address != ""
	})
	for _, path := range []string{"/readyz", "/"} {
		demo.Await(path, func() bool {
			reply, err := http.Get(address + path)
			return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
		})
	}
	demo.Stop()
}

func outputOf(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var log strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Stderr = dir, &log
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, output, &log)
	}
	return string(output)
}

func textOf(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
