// Package cases reads and runs a pipeline's own tests: YAML cases of rows, events,
// moves of the clock and expected outputs.
package cases

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/run/sandbox"
)

const (
	marker       = ".test"
	maxFileBytes = 16 << 20
)

// Suite is one file of cases.
type Suite struct {
	Path     string
	Pipeline *config.Pipeline
	Cases    []Case
}

// Case is a story that starts with no state.
type Case struct {
	Name  string
	Place event.Place
	settings
	actions []action
}

// settings may be given for a whole file, and again for a case.
type settings struct {
	layout   sandbox.Layout
	partial  bool
	anyOrder bool
	calls    map[string]string // the expression that answers for each call, by its into
}

// Find returns the files of cases that a path stands for: all those under a
// folder, those of a pipeline, or the file itself.
func Find(path string, connectors connector.Registry) (paths []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return findUnder(path)
	}
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var top struct{ Cases yaml.Node }
	if isCases(path) || yaml.Unmarshal(data, &top) == nil && !top.Cases.IsZero() {
		return []string{path}, nil
	}
	if _, err := detached(connectors).Parse(data, path); err != nil {
		return nil, err
	}
	extension := filepath.Ext(path)
	beside := strings.TrimSuffix(path, extension) + marker + extension
	if _, err := os.Stat(beside); err != nil {
		return nil, fmt.Errorf("%s has no cases; write them in %s", path, beside)
	}
	return []string{beside}, nil
}

func detached(connectors connector.Registry) config.Loader {
	return config.Loader{Connectors: connectors, Detached: true}
}

func findUnder(dir string) (paths []string, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && path != dir && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && isCases(path):
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && paths == nil {
		err = fmt.Errorf("there are no cases under %s; those of NAME.yaml belong in NAME%s.yaml", dir, marker)
	}
	return paths, err
}

func isCases(path string) bool {
	return strings.HasSuffix(path, marker+".yaml") || strings.HasSuffix(path, marker+".yml")
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; put long lists of rows or events in files of their own", path, maxFileBytes>>20)
	}
	return data, err
}

// Load reads a file of cases and its pipeline. If either is wrong, the error is
// config.Problems.
func Load(path string, connectors connector.Registry) (*Suite, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	suite, pipeline, err := parse(data, path)
	if err != nil {
		return nil, err
	}
	suite.Pipeline, err = detached(connectors).Load(pipeline)
	if errors.Is(err, fs.ErrNotExist) {
		err = config.Problems{{Place: config.Place{File: path, Line: 1, Column: 1}, Message: fmt.Sprintf("there is no pipeline %s; name the right one with pipeline", pipeline)}}
	}
	return suite, err
}

// parse also returns the path of the pipeline.
func parse(data []byte, path string) (suite *Suite, pipeline string, err error) {
	p := newParser(path, data)
	var root, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(data))
	err = documents.Decode(&root)
	if err == nil {
		err = documents.Decode(&second)
	}
	syntax, _ := errors.AsType[*yaml.LoadError](err)
	switch {
	case syntax != nil:
		p.reject(&yaml.Node{Line: max(syntax.Mark.Line, 1), Column: syntax.Mark.Column}, "invalid YAML: %s", syntax.Message)
	case err == nil:
		p.reject(&second, "a second YAML document starts here; list all cases in the first")
	case !errors.Is(err, io.EOF):
		p.reject(&yaml.Node{Line: 1}, "invalid YAML: %v", err)
	case len(root.Content) == 0:
		p.reject(&yaml.Node{Line: 1}, "the file is empty; it needs cases")
	default:
		suite, pipeline = p.suite(root.Content[0])
	}
	if p.problems != nil {
		return nil, "", p.problems
	}
	return suite, pipeline, nil
}
