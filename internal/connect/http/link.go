package http

import "strings"

// nextLink finds the target whose relation is "next" in Link headers (RFC 8288).
func nextLink(headers []string) (target string, found bool) {
	for rest := strings.Join(headers, ","); ; {
		_, link, opened := strings.Cut(rest, "<")
		target, params, closed := strings.Cut(link, ">")
		if !opened || !closed {
			return "", false
		}
		params, rest = cutOutsideQuotes(params, ',')
		for params != "" {
			var param string
			param, params = cutOutsideQuotes(params, ';')
			name, relations, _ := strings.Cut(strings.ToLower(param), "=")
			for relation := range strings.FieldsSeq(strings.Trim(relations, "\"' \t")) {
				if relation == "next" && strings.TrimSpace(name) == "rel" {
					return strings.TrimSpace(target), true
				}
			}
		}
	}
}

func cutOutsideQuotes(text string, separator byte) (before, after string) {
	for i, quoted := 0, false; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case c == separator && !quoted:
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}
