package scenario

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// pipeline is a script's pipeline once a backend has given everything a place.
type pipeline struct {
	text    []byte
	tables  map[string]Table
	outputs []string
}

func place(text string, backend Backend) (*pipeline, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	p := &pipeline{tables: map[string]Table{}}
	root := document.Content[0]
	for section := range slices.Chunk(root.Content, 2) {
		if section[1].Kind != yaml.MappingNode {
			continue
		}
		for entry := range slices.Chunk(section[1].Content, 2) {
			if err := p.placeEntry(section[0].Value, entry[0].Value, entry[1], backend); err != nil {
				return nil, err
			}
		}
	}
	err := add(root, backend.Pipeline())
	if err == nil {
		p.text, err = yaml.Marshal(root)
	}
	return p, err
}

func (p *pipeline) placeEntry(section, name string, entry *yaml.Node, backend Backend) error {
	switch section {
	case "inputs":
		return add(entry, backend.Input(name))
	case "outputs":
		p.outputs = append(p.outputs, name)
		return add(entry, backend.Output(name))
	case "tables":
		table := Table{Name: name}
		if err := entry.Decode(&table); err != nil {
			return err
		}
		p.tables[name] = table
		return add(entry, backend.Table(table))
	}
	return nil
}

func add(mapping *yaml.Node, settings Settings) error {
	var more yaml.Node
	err := more.Encode(settings)
	mapping.Content = append(mapping.Content, more.Content...)
	return err
}
