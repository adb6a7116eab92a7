// Package testkit gives tests what lies outside the repository: other people's
// data and real services. Where one is absent a test skips, unless
// GARNISH_TEST_STRICT is set, as it is in CI.
package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Outside returns the path of a file or folder among the outside test cases,
// which lie in $GARNISH_TEST_DATA or in shared/data beside the checkout.
func Outside(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("GARNISH_TEST_DATA")
	if root == "" {
		_, self, _, _ := runtime.Caller(0)
		root = filepath.Join(filepath.Dir(self), "..", "..", "..", "shared", "data")
	}
	if _, err := os.Stat(root); err != nil {
		missing(t, "the outside test cases are not in "+root)
	}
	return filepath.Join(append([]string{root}, elem...)...)
}

// Service returns the address of a real service from the named environment
// variable. Tests that call it are built only with the tag "services".
func Service(t testing.TB, variable string) string {
	t.Helper()
	address := os.Getenv(variable)
	if address == "" {
		missing(t, variable+" is not set")
	}
	return address
}

func missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("GARNISH_TEST_STRICT") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}
