package cases

import _ "embed" // for the schema

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of a file of cases, for editors.
func Schema() []byte { return []byte(schema) }
