package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// noticeName matches the files that a library's licence may ask us to pass on.
var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents|unlicense)([-_.][\w.-]*)?$`)

// A library is code of others that is in the binary.
type library struct {
	name string
	// folders has its root first, and then those of its packages, which may have notices of their own.
	folders []string
}

// notices returns the licences and notices of all libraries in a target's binary.
func notices(system, processor string) ([]byte, error) {
	libraries, err := librariesOf(system, processor)
	if err != nil {
		return nil, err
	}
	text := bytes.NewBufferString("Garnish contains the following libraries.\n")
	for _, l := range libraries {
		if err := l.writeNotices(text); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

func librariesOf(system, processor string) ([]library, error) {
	const format = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}{{"\t"}}{{.Dir}}{{"\t"}}{{$.Dir}}{{end}}{{end}}`
	listing, err := goFor(system, processor, "list", "-buildvcs=false", "-deps", "-f", format, "./cmd/garnish").Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	root, err := goFor(system, processor, "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	libraries := []library{
		{"Go", []string{strings.TrimSpace(string(root))}},
		{"uPlot", []string{"internal/app/server/dashboard/uplot"}},
	}
	for _, line := range slices.Sorted(strings.Lines(string(listing))) {
		name, folders, _ := strings.Cut(strings.TrimSpace(line), "\t")
		module, folder, _ := strings.Cut(folders, "\t")
		if name != libraries[len(libraries)-1].name {
			libraries = append(libraries, library{name, []string{module}})
		}
		if folder != module {
			last := &libraries[len(libraries)-1]
			last.folders = append(last.folders, folder)
		}
	}
	return libraries, nil
}

func (l library) writeNotices(text *bytes.Buffer) error {
	start := text.Len()
	for _, folder := range l.folders {
		files, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, file := range files {
			if file.IsDir() || !noticeName.MatchString(file.Name()) || filepath.Ext(file.Name()) == ".go" {
				continue
			}
			path := filepath.Join(folder, file.Name())
			content, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			within := filepath.ToSlash(path[len(filepath.Clean(l.folders[0]))+1:])
			fmt.Fprintf(text, "\n======== %s: %s\n\n%s", l.name, within, content)
		}
	}
	if text.Len() == start {
		return fmt.Errorf("%s has no licence in %s, so it cannot be shipped", l.name, l.folders[0])
	}
	return nil
}
