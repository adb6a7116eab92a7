package cli_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"example.com/garnish/cli"
	"example.com/garnish/internal/testkit/awstest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"garnish": func() { os.Exit(cli.Main()) },
		"shop":    func() { os.Exit(shop.Main()) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			setVariables(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "append": appendText, "pack": pack},
	})
}

func setVariables(env *testscript.Env) {
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	for name, value := range awstest.Env() {
		env.Setenv(name, value)
	}
}

// exits runs a program and requires its exact status:
//
//	exits STATUS PROGRAM ARG...
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM ARG...")
	}
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
		err = nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// appendText adds what an archive cannot hold to a file. TEXT takes Go's escapes.
//
//	append FILE TEXT [COUNT]
func appendText(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: append FILE TEXT [COUNT]")
	}
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	count := 1
	if len(args) > 2 {
		count, err = strconv.Atoi(args[2])
		ts.Check(err)
	}
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	ts.Check(err)
	_, err = file.WriteString(strings.Repeat(text, count))
	ts.Check(errors.Join(err, file.Close()))
}

// pack compresses a file, as the target's extension says:
//
//	pack FILE TARGET.gz|TARGET.zst
func pack(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: pack FILE TARGET")
	}
	var (
		packed bytes.Buffer
		packer io.WriteCloser = gzip.NewWriter(&packed)
		err    error
	)
	if strings.HasSuffix(args[1], ".zst") {
		packer, err = zstd.NewWriter(&packed)
		ts.Check(err)
	}
	_, err = io.WriteString(packer, ts.ReadFile(args[0]))
	ts.Check(errors.Join(err, packer.Close(), os.WriteFile(ts.MkAbs(args[1]), packed.Bytes(), 0o666)))
}
