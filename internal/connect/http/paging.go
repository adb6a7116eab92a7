package http

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// nextInBody returns the reference of the page that a reply's body names, or "" if it is the last.
func (d *download) nextInBody(p page, address *url.URL) (string, error) {
	settings := d.source.settings.HTTP
	if settings.Next == config.NoNextPage || p.envelope.saysLast(settings.Next, settings.Rows) {
		return "", nil
	}
	value, err := p.valueAt(settings.Next, settings.Rows)
	if err != nil {
		return "", err
	}
	if !leadsOn(value) {
		return "", d.checkIsLast(p, value)
	}
	if value[0] == '{' || value[0] == '[' || value[0] == 't' {
		return "", fmt.Errorf("%q in the reply is %s, not a URL or a cursor; check http.next", settings.Next, event.KindOf(value))
	}
	next := string(event.Text(value))
	if settings.CursorParam == "" {
		if !strings.ContainsAny(next, "/?") {
			return "", fmt.Errorf("%q in the reply is no URL; if it is a cursor, set http.cursor_param to the parameter that takes it", settings.Next)
		}
		return next, nil
	}
	if p.isEmpty() && address.Query().Get(settings.CursorParam) == next {
		return "", nil // the end of a feed, which names the place to go on from later
	}
	return withParam(address, settings.CursorParam, next), nil
}

// checkIsLast refuses a page that has nothing at http.next, and yet says that there is more.
func (d *download) checkIsLast(p page, atNext []byte) error {
	next := d.source.settings.HTTP.Next
	sign := p.envelope.signOfMore(len(d.pages) == 1)
	switch {
	case sign == "" || atNext != nil:
		return nil
	case next != "":
		return fmt.Errorf("the reply has no %q, but its %q says that there are more pages; check http.next", next, sign)
	case len(d.pages) > 1:
		return nil // Link headers lead from page to page, and have the last word
	}
	return fmt.Errorf("the reply's %q says that there are more pages; set http.next to where it holds the next URL, "+
		"with http.cursor_param if that is a cursor, or to %s to read this page alone", sign, config.NoNextPage)
}

// valueAt returns what a path names in the envelope or, after ROWS.-1, in the last row.
func (p page) valueAt(path, rowsPath string) ([]byte, error) {
	if path == "" || p.rows == nil {
		return nil, nil
	}
	if inRow, ok := strings.CutPrefix(path, rowsPath+".-1."); ok {
		return event.ParsePath(inRow).In(event.Compact(p.lastRow, new(event.Arena))), nil
	}
	if p.envelope == nil {
		return nil, errors.New("the reply holds too much beside its rows to be searched for http.next")
	}
	return event.ParsePath(path).In(p.envelope), nil
}

func (p page) isEmpty() bool { return p.lastRow == nil }

// withParam sets one parameter, and leaves the others as they are spelt.
func withParam(address *url.URL, name, value string) string {
	prefix := url.QueryEscape(name) + "="
	params := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(param string) bool {
		return param == "" || strings.HasPrefix(param, prefix) || strings.HasPrefix(param, name+"=")
	})
	next := *address
	next.RawQuery = strings.Join(append(params, prefix+url.QueryEscape(value)), "&")
	return next.String()
}
