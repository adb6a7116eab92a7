package config

import "strings"

// Template is a text with holes, each a name in braces. Other braces are text.
type Template struct {
	Names []string
	texts []string // before each hole, and after the last
}

// ParseTemplate finds the holes of a text.
func ParseTemplate(text string) Template {
	t := Template{texts: placeholder.Split(text, -1)}
	for _, hole := range placeholder.FindAllString(text, -1) {
		t.Names = append(t.Names, strings.TrimSpace(hole[1:len(hole)-1]))
	}
	return t
}

// Expand takes a value for each of Names.
func (t Template) Expand(values []string) string {
	var text strings.Builder
	for i, value := range values {
		text.WriteString(t.texts[i])
		text.WriteString(value)
	}
	text.WriteString(t.texts[len(values)])
	return text.String()
}
