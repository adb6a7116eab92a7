package scenario_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/garnish/internal/app/scenario"
	"example.com/garnish/internal/testkit/product"
)

func TestMain(m *testing.M) { os.Exit(product.Main(m)) }

func TestFollowedFiles(t *testing.T) {
	scenario.Run(t, func(t *testing.T) scenario.Backend { return files(t.TempDir()) })
}

// files is a folder with a JSON Lines file for each name.
type files string

func (f files) path(name string) string { return filepath.Join(string(f), name+".jsonl") }

func (files) Pipeline() scenario.Settings { return scenario.Settings{} }

func (f files) Input(name string) scenario.Settings {
	return scenario.Settings{"file": f.path(name), "follow": true}
}

func (f files) Table(table scenario.Table) scenario.Settings {
	return scenario.Settings{"file": f.path(table.Name), "follow": true, "delete_when": "tombstone == true"}
}

func (f files) Output(name string) scenario.Settings { return scenario.Settings{"file": f.path(name)} }

func (f files) Event(input, record string) error {
	file, err := os.OpenFile(f.path(input), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(record + "\n")
	return errors.Join(err, file.Close())
}

func (f files) Row(table scenario.Table, record string) error { return f.Event(table.Name, record) }

func (f files) Delete(table scenario.Table, key, at string) error {
	if at != "" {
		key += fmt.Sprintf(",%q:%q", table.Time, at)
	}
	return f.Row(table, fmt.Sprintf(`{%q:%s,"tombstone":true}`, table.Key, key))
}

func (f files) Read(output string) ([]string, error) {
	text, err := os.ReadFile(f.path(output))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1], err
}
