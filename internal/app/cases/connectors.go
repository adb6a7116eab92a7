package cases

import "go.yaml.in/yaml/v4"

// UsesConnectors reports whether the pipeline of a file of cases has an input, a table
// or an output with use. It checks nothing, since without the program that has those
// connectors, a call of one of its functions cannot be told from a mistake.
func UsesConnectors(path string) bool {
	data, err := readFile(path)
	if err != nil {
		return false
	}
	_, pipeline, err := parse(data, path)
	if err != nil {
		return false
	}
	data, err = readFile(pipeline)
	if err != nil {
		return false
	}
	type places map[string]struct{ Use string }
	var top struct{ Inputs, Tables, Outputs places }
	_ = yaml.Unmarshal(data, &top) // what is wrong with it is for Load to report
	for _, section := range []places{top.Inputs, top.Tables, top.Outputs} {
		for _, place := range section {
			if place.Use != "" {
				return true
			}
		}
	}
	return false
}
