package protobuf

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Java's serializer may register a map as its compiler sees it: a repeated field
// of a nested message with the option map_entry, which no source may set.
const mapEntryOption = "map_entry"

// parseWithEntries returns a file whose entries are marked as the compiler would
// mark them, and adds their names to written.
func parseWithEntries(name, text string, written map[protoreflect.FullName]bool) (*descriptorpb.FileDescriptorProto, error) {
	file, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	markEntries(protoreflect.FullName(file.GetPackage()), file.GetMessageType(), written)
	return file, nil
}

func markEntries(scope protoreflect.FullName, messages []*descriptorpb.DescriptorProto, written map[protoreflect.FullName]bool) {
	for _, m := range messages {
		name := scope.Append(protoreflect.Name(m.GetName()))
		options := m.GetOptions().GetUninterpretedOption()
		i := slices.IndexFunc(options, func(o *descriptorpb.UninterpretedOption) bool { return o.GetName()[0].GetNamePart() == mapEntryOption })
		if i >= 0 {
			m.Options.MapEntry = new(options[i].GetIdentifierValue() == "true")
			m.Options.UninterpretedOption = slices.Delete(options, i, i+1)
			written[name] = true
		}
		markEntries(name, m.GetNestedType(), written)
	}
}
