package http

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// template is a URL with holes for the parts of a key.
type template struct {
	home       *url.URL // the URL with its holes left empty
	holes      []hole
	tail       string
	keyColumns []string
}

type hole struct {
	before string // the text since the last hole
	part   int
	inPath bool
}

// errMalformedURL does not quote the URL, which may hold a password.
var errMalformedURL = errors.New("not of the form https://HOST/PATH; in a password, write / as %2F, ? as %3F, # as %23, @ as %40 and % as %25")

// parseTemplate finds {key} and {COLUMN}. Other braces are text.
func parseTemplate(text string, keyColumns []string) (template, error) {
	t := template{keyColumns: keyColumns}
	var bare string
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "{")
		t.tail, bare = t.tail+before, bare+before
		if !found {
			break
		}
		name, next, closed := strings.Cut(after, "}")
		part := slices.Index(keyColumns, name)
		if name == "key" && len(keyColumns) <= 1 {
			part = 0
		}
		if !closed || part < 0 {
			t.tail += "{"
			bare += "{"
			rest = after
			continue
		}
		if _, afterScheme, _ := strings.Cut(bare, "://"); !strings.ContainsAny(afterScheme, "/?") || strings.Contains(bare, "#") {
			return template{}, fmt.Errorf("{%s} may stand only in the path or the query", name)
		}
		t.holes = append(t.holes, hole{before: t.tail, part: part, inPath: !strings.Contains(bare, "?")})
		t.tail, rest = "", next
	}
	var err error
	t.home, err = url.Parse(bare)
	if err != nil || !isWeb(t.home) {
		return template{}, errMalformedURL
	}
	return t, nil
}

// expand returns the URL of a key, or nil if the key can have none: an empty
// part in the path would name the whole collection.
func (t template) expand(key []string) (*url.URL, error) {
	for part := range key {
		if !slices.ContainsFunc(t.holes, func(h hole) bool { return h.part == part }) {
			name := "key"
			if len(t.keyColumns) > 1 {
				name = t.keyColumns[part]
			}
			return nil, fmt.Errorf("a URL that is asked on demand needs {%s} where the key goes", name)
		}
	}
	var text strings.Builder
	for _, h := range t.holes {
		escaped := strings.ReplaceAll(url.QueryEscape(key[h.part]), "+", "%20")
		if h.inPath && escaped == "" {
			return nil, nil
		}
		if h.inPath && strings.Trim(escaped, ".") == "" {
			escaped = strings.ReplaceAll(escaped, ".", "%2E")
		}
		text.WriteString(escapeIllegal(h.before) + escaped)
	}
	address, err := url.Parse(text.String() + escapeIllegal(t.tail))
	if err != nil {
		return nil, errMalformedURL
	}
	return address, nil
}

// escapeIllegal escapes what users type but a URL may not hold. One such byte in
// a path would make net/url encode all of it afresh, and turn a key's %2F into /.
func escapeIllegal(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func isWeb(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }

// origin is a URL's scheme, host and port, spelt one way.
func origin(u *url.URL) string {
	usualPort := ":80"
	if u.Scheme == "https" {
		usualPort = ":443"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usualPort)
}
