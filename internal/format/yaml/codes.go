package yaml

import (
	"go.yaml.in/yaml/v4"

	"example.com/garnish/internal/data/event"
)

// keepCodesApart makes text of a column's codes, such as 3.10, if as numbers they
// would be the same key as another record's, such as 3.1.
func keepCodesApart(records []*yaml.Node, column string) {
	var codes []*yaml.Node
	spellings := map[string]string{}
	collide := false
	for _, record := range records {
		value := member(record, column)
		if value == nil || value.Style != 0 || !event.IsNumber([]byte(value.Value)) {
			continue
		}
		if event.IsCodeLike([]byte(value.Value)) {
			codes = append(codes, value)
		}
		key, _ := event.AppendKey(nil, []byte(value.Value), 0)
		earlier, seen := spellings[string(key)]
		collide = collide || seen && earlier != value.Value
		spellings[string(key)] = value.Value
	}
	if !collide {
		return
	}
	for _, code := range codes {
		code.Tag, code.Style = "!!str", yaml.DoubleQuotedStyle
	}
}

func member(record *yaml.Node, name string) *yaml.Node {
	if record.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(record.Content); i += 2 {
		if record.Content[i].Value == name {
			return record.Content[i+1]
		}
	}
	return nil
}
