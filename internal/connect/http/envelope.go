package http

import (
	"bytes"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/data/event"
)

// maxEnvelopeBytes bounds what a reply may hold beside its rows, if that is to be looked at.
const maxEnvelopeBytes = 16 << 20

// What APIs call the sign of a further page, in lower case and without _ and -.
var (
	nextNames = []string{
		"next", "nexturl", "nextlink", "nextpage", "nextpageurl", "nextpageuri", "nextrecordsurl", "@odata.nextlink",
		"nextcursor", "nexttoken", "nextpagetoken", "continuationtoken", "nextoffset",
	}
	moreNames      = []string{"more", "hasmore", "hasnext", "hasnextpage", "moreresults"}
	lastNames      = []string{"last", "islast", "islastpage"}
	pageCountNames = []string{"totalpages", "pagecount", "lastpage"}
	rowCountNames  = []string{"total", "totalcount", "totalresults", "totalitems", "totalrecords", "totalentries", "totalelements"}
	pageSizeNames  = []string{"limit", "perpage", "pagesize", "maxresults", "itemsperpage"}
	// pagingNames are the objects at the top of a reply that describe its own pages.
	pagingNames = []string{"meta", "metadata", "page", "pages", "paging", "pagination", "pageinfo", "responsemetadata"}

	separators = strings.NewReplacer("_", "", "-", "")
)

// envelope is a JSON reply with its rows left out.
type envelope []byte

// envelopeOf returns nil if there is none, or it is too large.
func envelopeOf(content, rows *io.SectionReader) (envelope, error) {
	if rows == nil || content.Size()-rows.Size() > maxEnvelopeBytes {
		return nil, nil
	}
	_, start, size := rows.Outer()
	before := io.NewSectionReader(content, 0, start)
	after := io.NewSectionReader(content, start+size, content.Size())
	text, err := io.ReadAll(io.MultiReader(before, strings.NewReader("[]"), after))
	return event.Compact(bytes.TrimSpace(text), new(event.Arena)), err
}

// member is a member of some object in an envelope.
type member struct {
	within string // the object's path with a dot after it, or "" at the top
	name   string
	value  []byte
}

func (m member) isNamed(names ...string) bool { return slices.Contains(names, fold(m.name)) }

func fold(name string) string { return strings.ToLower(separators.Replace(name)) }

// count returns 0 for what is no whole number.
func (m member) count() int {
	n, _ := strconv.Atoi(string(m.value))
	return n
}

// members yields those that lie at most a few objects deep.
func (e envelope) members() iter.Seq[member] {
	const maxLevels = 3
	return func(yield func(member) bool) { walk(e, "", maxLevels, yield) }
}

func walk(object []byte, within string, levels int, yield func(member) bool) bool {
	for quoted, value := range event.Members(object) {
		name := string(event.Text(quoted))
		if !yield(member{within, name, value}) {
			return false
		}
		if levels > 1 && !walk(value, within+name+".", levels-1, yield) {
			return false
		}
	}
	return true
}

// saysLast reports whether the reply says outright that there is no more. A flag
// that is neither about paging nor on the way to next or rows is that of another list.
func (e envelope) saysLast(next, rows string) bool {
	for m := range e.members() {
		top, _, _ := strings.Cut(m.within, ".")
		isOurs := strings.HasPrefix(next, m.within) || strings.HasPrefix(rows, m.within) || slices.Contains(pagingNames, fold(top))
		if isOurs && m.isNamed(moreNames...) && string(m.value) == "false" {
			return true
		}
	}
	return false
}

// signOfMore returns the path of what says that this page is not the last, or "".
// A count of pages or of rows says so only on the first.
func (e envelope) signOfMore(first bool) string {
	for m := range e.members() {
		if m.promisesMore() || first && e.countsMore(m) {
			return m.within + m.name
		}
	}
	return ""
}

func (m member) promisesMore() bool {
	switch {
	case m.isNamed(nextNames...):
		return leadsOn(m.value)
	case m.isNamed(moreNames...):
		return string(m.value) == "true"
	case m.isNamed(lastNames...):
		return string(m.value) == "false"
	case m.isNamed("offset"): // a number is this page's own place, and any other text a cursor
		_, err := strconv.Atoi(string(event.Text(m.value)))
		return err != nil && m.value[0] == '"' && leadsOn(m.value)
	case m.isNamed("links"):
		for link := range event.Elements(m.value) {
			if string(event.Member(link, "rel")) == `"next"` {
				return leadsOn(event.Member(link, "href"))
			}
		}
	}
	return false
}

// countsMore reports whether m counts several pages, or more rows than the page size beside it.
func (e envelope) countsMore(m member) bool {
	if !m.isNamed(rowCountNames...) {
		return m.isNamed(pageCountNames...) && m.count() > 1
	}
	for size := range e.members() {
		if size.within == m.within && size.isNamed(pageSizeNames...) {
			return 0 < size.count() && size.count() < m.count()
		}
	}
	return false
}

// leadsOn reports whether a value names a page. A link such as {"href": null} names none.
func leadsOn(value []byte) bool {
	if href := event.Member(value, "href"); href != nil {
		value = href
	}
	return !event.IsNull(value) && !slices.Contains([]string{`""`, "false", "0", "{}", "[]"}, string(value))
}
