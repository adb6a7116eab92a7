// Package partition turns a path such as out/dt={day}/part.parquet into the names of files.
package partition

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/garnish/internal/data/event"
)

// Limits that file systems and S3 have in common.
const (
	maxNameBytes = 255
	maxPathBytes = 1024
)

// placeholder leaves any other brace as a part of the name.
var placeholder = regexp.MustCompile(`\{([^{}/]+)\}`)

// Pattern is the path of a series of files. Each file's path is Root, the name of
// a partition, a [Suffix] and Extension.
type Pattern struct {
	// Root is the folder that holds every file. It is empty or ends in a slash.
	Root string
	// Extension has that of any compression too.
	Extension string

	texts  []string // before each field, and after the last
	fields []field
}

type field struct {
	name  string
	path  *event.Path
	first []byte // the name's first part, if that is enough to find a value quickly
	rest  *event.Path
}

// HasFields reports whether a path names a field after its first few bytes, which are literal.
func HasFields(text string, literal int) bool { return placeholder.MatchString(text[literal:]) }

// Parse reads a path with forward slashes, whose first few bytes are literal.
func Parse(text string, literal int) (*Pattern, error) {
	places := placeholder.FindAllStringIndex(text[literal:], -1)
	firstField := len(text)
	if len(places) > 0 {
		firstField = literal + places[0][0]
	}
	p := &Pattern{Root: text[:strings.LastIndexByte(text[:firstField], '/')+1]}
	done := len(p.Root)
	for _, place := range places {
		start, end := literal+place[0], literal+place[1]
		p.texts = append(p.texts, text[done:start])
		p.fields = append(p.fields, newField(strings.TrimSpace(text[start+1:end-1])))
		done = end
	}
	p.Extension = extensionOf(text[done:])
	p.texts = append(p.texts, strings.TrimSuffix(text[done:], p.Extension))
	return p, p.check()
}

func newField(name string) field {
	f := field{name: name, path: event.ParsePath(name)}
	first, rest, isNested := strings.Cut(name, ".")
	quoted := event.AppendString(nil, first)
	if len(quoted) == len(first)+len(`""`) && !strings.Contains(first, "/") {
		f.first = quoted
	}
	if isNested {
		f.rest = event.ParsePath(rest)
	}
	return f
}

func extensionOf(text string) string {
	extension := path.Ext(text)
	if lower := strings.ToLower(extension); lower == ".gz" || lower == ".zst" {
		return path.Ext(strings.TrimSuffix(text, extension)) + extension
	}
	return extension
}

func (p *Pattern) check() error {
	if slices.Contains(p.Fields(), "") {
		return errors.New("the braces in the path are empty; put the name of a field between them")
	}
	sample := strings.Join(p.texts, "x")
	names := strings.Split(sample+p.Extension, "/")
	switch {
	case names[len(names)-1] == "":
		return errors.New("the path is a folder; add the name of a file, such as part.parquet")
	case slices.Contains(names, ".."), slices.Contains(names, "."), slices.Contains(names, ""):
		return errors.New(`after a {FIELD}, the path cannot have "..", "." or two slashes in a row`)
	}
	return p.checkLength([]byte(sample))
}

func (p *Pattern) checkLength(partition []byte) error {
	ending := suffixBytes + len(p.Extension)
	if len(partition)+ending <= maxNameBytes && len(p.Root)+len(partition)+ending <= maxPathBytes {
		return nil
	}
	if len(p.Root)+len(partition)+ending > maxPathBytes {
		return fmt.Errorf("the path would be longer than the limit of %d bytes", maxPathBytes)
	}
	for name := range strings.SplitSeq(string(partition)+strings.Repeat("x", ending), "/") {
		if len(name) > maxNameBytes {
			return fmt.Errorf("the name of a file or folder would be longer than the limit of %d bytes", maxNameBytes)
		}
	}
	return nil
}

// Fields returns the fields that the path names.
func (p *Pattern) Fields() (names []string) {
	for _, f := range p.fields {
		names = append(names, f.name)
	}
	return names
}

// String returns the path within Root, as it was written.
func (p *Pattern) String() string {
	var text strings.Builder
	for i, f := range p.fields {
		text.WriteString(p.texts[i] + "{" + f.name + "}")
	}
	return text.String() + p.texts[len(p.fields)] + p.Extension
}

// Sample returns the path of a file that might be written.
func (p *Pattern) Sample() string {
	return p.Root + strings.Join(p.texts, "0") + Suffix{Sender: strings.Repeat("0", SenderBytes)}.String() + p.Extension
}

// Glob returns a glob of all the files, given how to escape literal text.
func (p *Pattern) Glob(escape func(string) string) string {
	var texts []string
	for _, text := range p.texts {
		texts = append(texts, escape(text))
	}
	return escape(p.Root) + strings.Join(texts, "*") + suffixGlob + escape(p.Extension)
}
