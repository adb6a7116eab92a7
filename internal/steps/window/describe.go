package window

import "example.com/garnish/internal/data/event"

// Describe implements operator.Describer.
func (in *instance) Describe(key []byte) []byte {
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

// describeWindow appends a window to an open array.
func (in *instance) describeWindow(dst []byte, w span, members []byte, emitted bool) []byte {
	dst = in.appendBounds(append(event.AppendComma(dst), '{'), w)
	if len(members) > 0 {
		dst = append(append(dst, ','), members...)
	}
	if emitted {
		dst = append(dst, `,"_emitted":true`...)
	}
	return append(dst, '}')
}
