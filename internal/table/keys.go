package table

// Lister is a View that can list its keys.
type Lister interface {
	// ListKeys returns a copy of every table key, some perhaps of deleted rows.
	ListKeys() ([]string, error)
}

// ListKeys implements Lister.
func (v *view) ListKeys() (keys []string, err error) {
	r := v.reader()
	for head := range r.heads() {
		keys = append(keys, string(head.key))
	}
	return keys, v.schema.describe(r.err)
}
