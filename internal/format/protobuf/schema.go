// Package protobuf turns Protobuf messages into JSON and back, by schemas that
// are compiled from their .proto text while the pipeline runs.
package protobuf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Schema is a compiled .proto file. It is safe for concurrent use.
type Schema struct {
	file  protoreflect.FileDescriptor
	types linker.Resolver // of the file and its imports
}

// rootName stands for a file that a registry knows only by a number.
const rootName = "(schema)"

// Compile reads a file, given the text of those that it imports by their names.
func Compile(text string, imports map[string]string) (*Schema, error) {
	open := func(name string) (io.ReadCloser, error) {
		source, ok := imports[name]
		if name == rootName {
			source = text
		} else if !ok {
			if source, ok = ambient[name]; !ok {
				return nil, fmt.Errorf("the import %q is not among the schema's references", name)
			}
		}
		return io.NopCloser(strings.NewReader(source)), nil
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: open})}
	files, err := compiler.Compile(context.Background(), rootName)
	if err != nil {
		return nil, err
	}
	if files[0].Messages().Len() == 0 {
		return nil, errors.New("it has no message")
	}
	return &Schema{file: files[0], types: linker.ResolverFromFile(files[0])}, nil
}

// Imports lists the files that a file imports, other than those that every
// registry knows.
func Imports(text string) ([]string, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(rootName, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(parsed.FileDescriptorProto().GetDependency(), func(name string) bool {
		return ambient[name] != "" || strings.HasPrefix(name, "google/protobuf/")
	}), nil
}

// message follows a path of indexes from the file through nested messages. The
// empty path leads to the first message.
func (s *Schema) message(path []int) (protoreflect.MessageDescriptor, error) {
	messages := s.file.Messages()
	found := messages.Get(0)
	for _, index := range path {
		if index < 0 || index >= messages.Len() {
			return nil, fmt.Errorf("the schema has no message at the indexes %v", slices.Clone(path))
		}
		found = messages.Get(index)
		messages = found.Messages()
	}
	return found, nil
}
