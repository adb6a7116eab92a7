package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"example.com/garnish/internal/base/report"
)

// prepareReport makes the report's folder, so that a bad path shows before the run.
func prepareReport(path string) error {
	if path == "" || path == "-" {
		return nil
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; name a file", path)
	}
	return os.MkdirAll(filepath.Dir(path), 0o777)
}

func writeReport(path string, summary *report.Summary) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(summary, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	if path == "-" {
		_, err = os.Stdout.Write(text)
		return err
	}
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() {
		_ = os.Chmod(path, 0o600) // a file of another account stays as that account set it
	}
	return os.WriteFile(path, text, 0o600)
}
