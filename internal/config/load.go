package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/garnish/connector"
)

// Bounds far beyond any real pipeline. They stop a data file that was given by
// mistake, and aliases that multiply or contain themselves.
const (
	maxFileBytes = 4 << 20
	maxNodes     = 100_000
	maxDepth     = 64
)

const notUTF8 = "this is not UTF-8 text; save the file as UTF-8"

// Loader makes checked pipelines. The zero value knows only what is built in.
type Loader struct {
	// Connectors are what a pipeline may name with use, and call in expressions.
	Connectors connector.Registry
	// Detached is for a pipeline that will reach no source and no output: see LoadDetached.
	Detached bool
}

// Load is that of the zero Loader.
func Load(path string) (*Pipeline, error) { return Loader{}.Load(path) }

// Parse is that of the zero Loader.
func Parse(data []byte, path string) (*Pipeline, error) { return Loader{}.Parse(data, path) }

// Load reads, resolves and checks a pipeline file. If the file can be read but
// is wrong, the error is Problems.
func (l Loader) Load(path string) (*Pipeline, error) {
	data, err := readSmallFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the pipeline: %w", err)
	}
	return l.Parse(data, path)
}

// Parse is Load for the contents of the file at path. Its error is Problems.
func (l Loader) Parse(data []byte, path string) (*Pipeline, error) {
	d := &decoder{findings: newFindings(), detached: l.Detached, origin: &origin{file: path, spots: map[string]spot{}}}
	p := &Pipeline{}
	editPipeline(p).origin = d.origin
	root := d.document(data)
	if root == nil {
		return nil, d.err(p)
	}
	d.origin.record("", root, root)
	d.object(root, "", reflect.ValueOf(p).Elem())
	if l.Detached {
		fillPlaces(p)
	}
	anchorFiles(p)
	return l.resolve(p, d.findings)
}

func readSmallFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; is it the right file?", path, maxFileBytes>>20)
	}
	return data, err
}

// document returns the root of the file's one document, or nil after a fault
// that leaves nothing to decode.
func (d *decoder) document(data []byte) *yaml.Node {
	start := Place{File: d.origin.file, Line: 1, Column: 1}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		d.add(start, "cannot decode the file: %v", err)
		return nil
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	for line := range bytes.Lines(data) {
		d.origin.lines = append(d.origin.lines, bytes.Runes(line))
		if bytes.IndexByte(line, 0) >= 0 {
			start.Line = len(d.origin.lines)
			d.add(start, notUTF8)
			return nil
		}
	}
	if utf8.Valid(data) {
		return d.root(data, start)
	}
	// Comments mean nothing in any encoding. Elsewhere a wrong guess would change results.
	root := d.root([]byte(string(bytes.Runes(data))), start)
	if root == nil {
		return nil
	}
	if n := firstGarbled(root); n != nil {
		d.add(d.origin.placeOf(n), notUTF8)
		return nil
	}
	return root
}

// firstGarbled returns the first name or value that holds a replacement character, or nil.
func firstGarbled(n *yaml.Node) *yaml.Node {
	if strings.ContainsRune(n.Value, utf8.RuneError) {
		return n
	}
	for _, inner := range n.Content {
		if garbled := firstGarbled(inner); garbled != nil {
			return garbled
		}
	}
	return nil
}

// root is document for text that is UTF-8.
func (d *decoder) root(data []byte, start Place) *yaml.Node {
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		switch err := documents.Decode(&doc); {
		case errors.Is(err, io.EOF):
			if root == nil {
				d.add(start, "the pipeline is empty; it needs at least inputs")
			}
			return root
		case err != nil:
			d.syntaxError(err, start)
			return nil
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			d.add(d.origin.placeOf(doc.Content[0]), "a second YAML document starts here; a file holds one pipeline")
		default:
			root = doc.Content[0]
			if budget := maxNodes; !fits(root, maxDepth, &budget) {
				d.add(start, "the pipeline is too large or too deep once its aliases are expanded; does an anchor refer to itself?")
				return nil
			}
		}
	}
}

// fits reports whether n, with its aliases expanded, is within the bounds.
func fits(n *yaml.Node, depth int, budget *int) bool {
	n = dealias(n)
	const bytesPerNode = 256 // so that aliases cannot multiply a long text either
	*budget -= 1 + len(n.Value)/bytesPerNode
	if *budget < 0 || depth == 0 {
		return false
	}
	for _, inner := range n.Content {
		if !fits(inner, depth-1, budget) {
			return false
		}
	}
	return true
}

// Common causes of invalid YAML, told from the line that holds the error.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`: -\s*($|[,}#])`), `write "-" in quotes`},
	{regexp.MustCompile(`[{\[][^"']*\$\{`), "inside { } or [ ], put a value that has ${...} in quotes"},
	{regexp.MustCompile(`: [%*@!]`), "put a value that starts with %, *, @ or ! in quotes"},
	{regexp.MustCompile(`: ([|>]\s*[,}]|,\s*($|#))`), "put a lone |, > or comma in quotes"},
	{regexp.MustCompile(`: .* \? .* : `), `put an expression that holds ": " in quotes`},
}

func (d *decoder) syntaxError(err error, at Place) {
	message := err.Error()
	if cause, ok := errors.AsType[*yaml.LoadError](err); ok {
		message = cause.Message
		at.Line = max(cause.Mark.Line, 1)
		at.Column = max(cause.Mark.Column, 1)
		if opened := cause.ContextMark.Line; opened > 0 && opened != at.Line {
			message += fmt.Sprintf(" (%s from line %d)", cause.ContextMsg, opened)
		}
	}
	line := strings.TrimSuffix(string(d.origin.textFrom(at.Line, 1)), "\n")
	for _, h := range syntaxHints {
		if h.line.MatchString(line) {
			message += "; " + h.hint
			break
		}
	}
	d.add(at, "invalid YAML: %s", message)
}
