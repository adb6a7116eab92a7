// Package protobuf turns Protobuf messages into JSON and back, by schemas that
// are compiled from their .proto text while the pipeline runs.
package protobuf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"example.com/garnish/internal/format/debezium"
	"example.com/garnish/internal/format/logical"
)

// Schema is a compiled .proto file. It is safe for concurrent use.
type Schema struct {
	file  protoreflect.FileDescriptor
	types linker.Resolver // of the file and its imports
	// entries has the entries of maps that the text spells out as messages.
	entries map[protoreflect.FullName]bool
	times   map[protoreflect.FieldDescriptor]*logical.Time
}

// rootName stands for a file that a registry knows only by a number.
const rootName = "(schema)"

// Compile reads a file, given the text of those that it imports by their names.
func Compile(text string, imports map[string]string, zoning debezium.Zoning) (*Schema, error) {
	s := &Schema{entries: map[protoreflect.FullName]bool{}, times: map[protoreflect.FieldDescriptor]*logical.Time{}}
	find := func(name string) (found protocompile.SearchResult, err error) {
		source := cmp.Or(imports[name], ambient[name])
		if name == rootName {
			source = text
		}
		switch {
		case source == "" && name != rootName:
			err = fmt.Errorf("the import %q is not among the schema's references", name)
		case strings.Contains(source, mapEntryOption):
			found.Proto, err = parseWithEntries(name, source, s.entries)
		default:
			found.Source = strings.NewReader(source)
		}
		return found, err
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(find)), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), rootName)
	if err != nil {
		return nil, err
	}
	if files[0].Messages().Len() == 0 {
		return nil, errors.New("it has no message")
	}
	s.file = files[0]
	s.types = linker.ResolverFromFile(files[0])
	s.findTimes(s.file, zoning, map[string]bool{})
	return s, nil
}

// Imports lists the files that a file imports, other than those that every
// registry knows.
func Imports(text string) ([]string, error) {
	file, err := parse(rootName, text)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(file.GetDependency(), func(name string) bool {
		return ambient[name] != "" || strings.HasPrefix(name, "google/protobuf/")
	}), nil
}

// parse reads one file, without following its imports.
func parse(name, text string) (*descriptorpb.FileDescriptorProto, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	return parsed.FileDescriptorProto(), nil
}

// message follows a path of indexes from the file through nested messages. The
// empty path leads to the first message.
func (s *Schema) message(path []int) (protoreflect.MessageDescriptor, error) {
	messages := s.file.Messages()
	found := messages.Get(0)
	for _, index := range path {
		found = s.writtenAt(messages, index)
		if found == nil {
			return nil, fmt.Errorf("the schema has no message at the indexes %v", slices.Clone(path))
		}
		messages = found.Messages()
	}
	return found, nil
}

// writtenAt counts as Java's serializer does: the messages in the schema's text,
// and not those that the compiler makes for maps.
func (s *Schema) writtenAt(messages protoreflect.MessageDescriptors, index int) protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		m := messages.Get(i)
		if m.IsMapEntry() && !s.entries[m.FullName()] {
			continue
		}
		if index == 0 {
			return m
		}
		index--
	}
	return nil
}
