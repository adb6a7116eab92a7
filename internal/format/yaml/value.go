package yaml

import "go.yaml.in/yaml/v4"

// Values returns a function that turns the nodes of one text into JSON, just as
// records are. All its calls share one bound on what aliases may expand to.
func Values(text []byte) func(*yaml.Node) ([]byte, error) {
	v := newConverter(text, '\n')
	return func(node *yaml.Node) ([]byte, error) { return v.append(nil, node, 0) }
}
