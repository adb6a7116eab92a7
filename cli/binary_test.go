package cli_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestBinaryScripts runs the scripts that need files which a script cannot hold.
func TestBinaryScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/binary",
		Setup: func(env *testscript.Env) error {
			setVariables(env)
			return os.CopyFS(env.WorkDir, os.DirFS("../internal/format/testdata"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "pack": pack},
	})
}
