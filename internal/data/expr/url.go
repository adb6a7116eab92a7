package expr

import (
	"net/url"
	"strings"
)

// URLs in events come from anywhere, so these functions never fail on one: a
// part that is not there is null, and a broken escape stays as it is.
var urlFunctions = map[string]function{
	"urlHost":   {params: "t", call: urlHost},
	"urlPath":   {params: "t", call: urlPath},
	"urlParam":  {params: "tt", call: urlParam},
	"urlDecode": textFunction(decodeQuery),
	"urlEncode": textFunction(url.QueryEscape),
}

// splitURL takes a whole URL, one without its scheme, or a path. It is not
// url.Parse, which refuses a URL for one stray percent sign.
func splitURL(text string) (authority, path, query string) {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "#")
	text, query, _ = strings.Cut(text, "?")
	slash := strings.IndexByte(text, '/')
	if slash >= 0 && strings.HasPrefix(text[slash:], "//") && (slash == 0 || text[slash-1] == ':') {
		text = text[slash+2:]
	} else if first, _, _ := strings.Cut(text, "/"); !strings.Contains(strings.Trim(first, "."), ".") {
		return "", text, query
	}
	slash = strings.IndexByte(text, '/')
	if slash < 0 {
		return text, "/", query
	}
	return text[:slash], text[slash:], query
}

func urlHost(r *run, args []value) value {
	authority, _, _ := splitURL(r.string(args[0]))
	parsed, err := url.Parse("//" + authority)
	if err != nil || parsed.Hostname() == "" {
		return null
	}
	return r.newText(strings.ToLower(parsed.Hostname()))
}

func urlPath(r *run, args []value) value {
	_, path, _ := splitURL(r.string(args[0]))
	if path == "" {
		return null
	}
	return r.newText(decodePath(path))
}

func urlParam(r *run, args []value) value {
	_, _, query := splitURL(r.string(args[0]))
	wanted := r.string(args[1])
	for pair := range strings.SplitSeq(query, "&") {
		if name, text, _ := strings.Cut(pair, "="); pair != "" && decodeQuery(name) == wanted {
			return r.newText(decodeQuery(text))
		}
	}
	return null
}

func decodeQuery(text string) string { return decodePath(strings.ReplaceAll(text, "+", " ")) }

func decodePath(text string) string {
	var decoded strings.Builder
	for {
		at := strings.IndexByte(text, '%')
		if at < 0 || at+3 > len(text) {
			return decoded.String() + text
		}
		decoded.WriteString(text[:at])
		character, err := url.PathUnescape(text[at : at+3])
		if err != nil {
			character, text = "%", text[at+1:]
		} else {
			text = text[at+3:]
		}
		decoded.WriteString(character)
	}
}
