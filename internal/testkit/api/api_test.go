package api

import (
	"flag"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "example.com/garnish"

var (
	public = []string{module, module + "/cli", module + "/step", module + "/garnishtest", module + "/connector", module + "/connector/connectortest", module + "/pipeline"}
	update = flag.Bool("update", false, "write api.txt afresh")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// load reads the public packages from the compiler's export data.
func load(t *testing.T) (packages []*types.Package) {
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}"}, public...)...)
	list.Stderr = os.Stderr
	exports := map[string]string{}
	for line := range strings.Lines(string(must(list.Output()))) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if exports[fields[0]] = fields[1]; strings.HasPrefix(fields[0], module) {
			must(os.ReadDir(fields[2])) // so that a change there voids this test's cached result
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range public {
		packages = append(packages, must(compiled.Import(path)))
	}
	return packages
}

func TestThePublicAPIIsAsListed(t *testing.T) {
	const listing, command = "api.txt", "go test ./internal/testkit/api -update"
	now := List(module, load(t)...)
	if *update {
		if err := os.WriteFile(listing, []byte(strings.Join(now, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	promised := strings.Split(strings.TrimSpace(string(must(os.ReadFile(listing)))), "\n")
	if broken := without(promised, now); len(broken) > 0 {
		t.Errorf("this was removed or changed, which breaks programs that use it; put it back:\n%s", strings.Join(broken, "\n"))
	}
	if added := without(now, promised); len(added) > 0 {
		t.Errorf("this is new; if it is meant to be public for good, record it with %s:\n%s", command, strings.Join(added, "\n"))
	}
}

func TestWhatCountsAsABreak(t *testing.T) {
	const before = `package p
		type hidden struct{ A int }
		type Alias = hidden
		type Doer interface{ Do(n int) }
		func (hidden) Get() {}
		func New[T any](name string, more ...T) error { return nil }
		const Most = 1`
	list := func(text string) []string {
		files := token.NewFileSet()
		return List("p", must(new(types.Config).Check("p", files, []*ast.File{must(parser.ParseFile(files, "p.go", text, 0))}, nil)))
	}
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"A int", "A int; B int", false},
		{"name string", "title string", false},
		{"A int", "A int64", true},
		{"A int", "a int", true},
		{"Do(n int)", "Do(n int); Undo()", true},
		{"(hidden) Get", "(*hidden) Get", true},
		{"...T", "[]T", true},
		{"T any", "T comparable", true},
		{"Most = 1", "Most = 2", true},
	} {
		if broken := without(list(before), list(strings.Replace(before, c.from, c.to, 1))); len(broken) > 0 != c.breaks {
			t.Errorf("%s to %s breaks %q", c.from, c.to, broken)
		}
	}
}
