// Package hidden lets a public struct carry a value that only this module can reach.
package hidden

// Field holds that value. A struct embeds it under an unexported alias, which adds
// nothing to its API. A copy of the struct has a copy of the value.
type Field struct {
	value any // nil, or a pointer to what is not changed once the struct may be copied
}

func (f *Field) field() *Field { return f }

// Owner is a pointer to a struct that embeds a Field. Its value is always of one type.
type Owner interface{ field() *Field }

// Get returns an owner's value, which is zero at first.
func Get[T any](owner Owner) T {
	var value T
	if stored := owner.field().value; stored != nil {
		value = *stored.(*T)
	}
	return value
}

// Edit returns an owner's value, to be changed at once. Earlier copies of the owner keep theirs.
func Edit[T any](owner Owner) *T {
	value := Get[T](owner)
	owner.field().value = &value
	return &value
}
