package window

import "example.com/garnish/internal/data/event"

// Describe implements operator.Describer.
func (in *instance) Describe(key []byte) []byte {
	in.Flush() // the kinds read only the store
	opening := `{"windows":[`
	if in.settings.Slide != nil {
		opening = `{"panes":[`
	}
	text := in.kind.describe([]byte(opening), key)
	if len(text) == len(opening) {
		return nil
	}
	return append(text, "]}"...)
}

// describeBucket appends a window or a pane to an open array.
func (in *instance) describeBucket(dst, key, name []byte, w span) []byte {
	dst = append(event.AppendComma(dst), '{')
	dst = in.appendBounds(dst, w)
	dst = in.buckets.AppendMembers(dst, key, name)
	return append(dst, '}')
}
