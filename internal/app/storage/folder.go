package storage

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"example.com/garnish/internal/app/cleanup"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/state"
)

const (
	tablesFolder = "tables"
	// runnerFile names the runner that made the state. It is outside the store,
	// which a changelog may wipe.
	runnerFile = "RUNNER"
)

// DefaultDir returns where a pipeline keeps its state if it is not told, or "" if it then keeps none.
func DefaultDir(p *plan.Plan) string {
	if !p.Live || p.Unrepeatable() {
		return ""
	}
	return filepath.Join(config.Dir(p.Pipeline), ".garnish", FolderName(p.Pipeline.Name))
}

// TemporaryDir returns the path of a folder that does not exist yet, and has it removed at the end.
func TemporaryDir(closers *cleanup.Stack) string {
	dir := filepath.Join(os.TempDir(), "garnish-"+rand.Text())
	closers.Push(func() error { return os.RemoveAll(dir) })
	return dir
}

// TablesDir returns the folder, within a state folder, that has one for each table.
func TablesDir(dir string) string { return filepath.Join(dir, tablesFolder) }

// TableDir returns the folder, within a state folder, for the rows of one table.
func TableDir(dir, table string) string { return filepath.Join(dir, tablesFolder, FolderName(table)) }

// FolderName is safe as one element of a path, whatever the name.
func FolderName(name string) string {
	escaped := url.QueryEscape(name)
	if !strings.HasPrefix(escaped, ".") {
		return escaped
	}
	return "%2E" + url.QueryEscape(name[1:])
}

// RunnerOf returns the runner that a state folder names, or "".
func RunnerOf(dir string) (string, error) {
	text, err := os.ReadFile(filepath.Join(dir, runnerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// Claim has a state folder name a runner, unless it names one already.
func Claim(dir, runner string) error {
	maker, err := RunnerOf(dir)
	if err != nil || maker != "" {
		return err
	}
	return os.WriteFile(filepath.Join(dir, runnerFile), []byte(runner+"\n"), 0o600)
}

// CheckRunner refuses state that the other runner made.
func CheckRunner(p *plan.Plan, dir string, store *state.Store) error {
	maker, err := RunnerOf(dir)
	if err != nil {
		return err
	}
	if maker == "" && local.HasCheckpoint(store) {
		maker = "local"
	}
	if maker != "" && maker != p.Pipeline.Runner {
		return p.Problemf("runner",
			"the state in %s was made by the %s runner, and this pipeline runs on the %s runner; set runner: %[2]s, or start afresh with another --state",
			dir, maker, p.Pipeline.Runner)
	}
	return nil
}
