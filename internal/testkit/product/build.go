// Package product lets tests build the garnish binary and run it as a user would.
package product

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	_ "example.com/garnish/cli"                      // so that a change to the product voids cached test results
	_ "example.com/garnish/internal/testkit/awstest" // so that no run looks for AWS beyond loopback
)

// sleepersAtOnce is the default of -parallel: these tests wait more than they work.
const sleepersAtOnce = "6"

var binary string

// Main builds the binary, unless GARNISH_TEST_BINARY names one, and runs the
// tests. It is the body of TestMain.
func Main(m *testing.M) int {
	if err := flag.Set("test.parallel", sleepersAtOnce); err != nil {
		return fail(err)
	}
	binary = os.Getenv("GARNISH_TEST_BINARY")
	if binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "garnish-binary-")
	if err != nil {
		return fail(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "garnish.exe")
	build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", Race()), "-o", binary, "example.com/garnish/cmd/garnish")
	if output, err := build.CombinedOutput(); err != nil {
		return fail(fmt.Errorf("building garnish: %w\n%s", err, output))
	}
	return m.Run()
}

func fail(err error) int {
	fmt.Fprintln(os.Stderr, err)
	return 1
}

// Race reports whether the tests, and so the binary, have the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Binary returns the path of garnish.
func Binary() string { return binary }

// Command returns the command that runs garnish in a folder.
func Command(dir string, args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return command
}
