package http

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"example.com/garnish/internal/format"
)

// page is the part of one reply that holds rows.
type page struct {
	rows     *io.SectionReader // nil if there are none
	format   string
	encoding string // empty for UTF-8

	// These are set only with http.rows.
	envelope envelope
	lastRow  []byte // nil if there is no row
}

const byteOrderMark = "\xef\xbb\xbf"

// examine finds the rows in a reply, and refuses one that only looks like an
// empty table: a login page, an error in JSON, or nothing at all.
func (d *download) examine(content *io.SectionReader, reply *http.Response) (page, error) {
	head := make([]byte, min(content.Size(), 512))
	if _, err := io.ReadFull(io.NewSectionReader(content, 0, content.Size()), head); err != nil {
		return page{}, err
	}
	marked := bytes.HasPrefix(head, []byte(byteOrderMark))
	if marked && d.source.settings.HTTP.Rows != "" {
		content = io.NewSectionReader(content, int64(len(byteOrderMark)), content.Size()-int64(len(byteOrderMark)))
	}
	head = bytes.TrimSpace(bytes.TrimPrefix(head, []byte(byteOrderMark)))
	media, params, _ := mime.ParseMediaType(reply.Header.Get("Content-Type")) // one that is malformed says nothing
	if bytes.HasPrefix(head, []byte("<")) && (strings.Contains(media, "html") || strings.Contains(http.DetectContentType(head), "html")) {
		return page{}, errors.New("the reply is a web page, not rows; check the URL, and whether it needs a login")
	}
	if rows := d.source.settings.HTTP.Rows; rows != "" {
		return findRows(content, rows, d.forKey)
	}
	named := cmp.Or(d.source.settings.Format, formatOf(media, d.source.template.home.Path), formatOf("", reply.Request.URL.Path))
	switch {
	case d.forKey && (len(head) == 0 || string(head) == "null" || string(head) == "{}"):
		return page{}, nil
	case content.Size() == 0 && named != "jsonl" && named != "text":
		return page{}, errors.New("the reply is empty")
	case named == "" && (d.forKey || bytes.HasPrefix(head, []byte("["))):
		named = "json"
	}
	p := page{rows: content, format: cmp.Or(named, "jsonl")}
	if !marked && (named == "csv" || named == "tsv" || named == "text") {
		p.encoding = encodingOf(params["charset"], content)
	}
	return p, nil
}

// encodingOf returns the character set that a reply declares, or "" for UTF-8. Many
// servers declare Latin-1 whatever they send, so that does not count for valid UTF-8.
func encodingOf(charset string, content *io.SectionReader) string {
	declared, err := htmlindex.Get(charset)
	if err != nil {
		return ""
	}
	name, _ := htmlindex.Name(declared) // it came from the index
	if name == "utf-8" || name == "windows-1252" && isUTF8(content) {
		return ""
	}
	return name
}

func isUTF8(content *io.SectionReader) bool {
	_, err := io.Copy(io.Discard, transform.NewReader(io.NewSectionReader(content, 0, content.Size()), encoding.UTF8Validator))
	return err == nil
}

// formatOf goes by the media type and then by the extension. Servers call JSON
// Lines application/json too, so there the extension comes first.
func formatOf(media, urlPath string) string {
	var byExtension string
	extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(urlPath), ".gz"), ".zst"))
	switch extension {
	case ".json", ".jsonl", ".csv", ".tsv", ".yaml":
		byExtension = extension[1:]
	case ".ndjson":
		byExtension = "jsonl"
	case ".yml":
		byExtension = "yaml"
	default:
		if named := format.OfName(extension); named == format.XLSX || named == format.Parquet {
			byExtension = named
		}
	}
	_, subtype, _ := strings.Cut(media, "/")
	suffix := subtype[strings.LastIndex(subtype, "+")+1:]
	switch strings.TrimPrefix(suffix, "x-") {
	case "json":
		if byExtension != "jsonl" {
			return "json"
		}
	case "ndjson", "jsonl", "jsonlines":
		return "jsonl"
	case "csv":
		return "csv"
	case "tab-separated-values":
		return "tsv"
	case "yaml":
		return "yaml"
	case "vnd.openxmlformats-officedocument.spreadsheetml.sheet":
		return format.XLSX
	case "vnd.apache.parquet", "parquet":
		return format.Parquet
	}
	return byExtension
}

// findRows checks a whole JSON document, holding one row at a time, and returns
// the array at a dotted path. For one key, an object or null will do as well.
func findRows(content *io.SectionReader, rowsPath string, forKey bool) (page, error) {
	w := walker{decoder: json.NewDecoder(io.NewSectionReader(content, 0, content.Size()))}
	w.decoder.UseNumber()
	err := w.value(rowsPath, 0)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return page{}, cutShort(errors.New("its JSON ends too soon"))
	} else if err != nil {
		return page{}, fmt.Errorf("the reply is not JSON: %w", err)
	}
	if _, err := w.decoder.Token(); !errors.Is(err, io.EOF) {
		return page{}, errors.New("the reply is more than one JSON value; http.rows needs a single one")
	}
	switch {
	case !w.found:
		return page{}, fmt.Errorf("the reply has no %q; check http.rows", rowsPath)
	case w.first == json.Delim('['), w.first == json.Delim('{') && forKey:
		p := page{rows: io.NewSectionReader(content, w.start, w.end-w.start), format: "json", lastRow: w.last}
		p.envelope, err = envelopeOf(content, p.rows)
		return p, err
	case w.first == nil && forKey:
		return page{}, nil
	}
	return page{}, fmt.Errorf("%q in the reply is not an array; check http.rows", rowsPath)
}

type walker struct {
	decoder    *json.Decoder
	found      bool
	first      json.Token // the first token of the value that was found
	start, end int64      // where it lies, if it is an array or an object
	last       []byte     // its last element
}

// value reads one value. The wanted one lies at rowsPath[at:] within it, and is
// the value itself once at has passed the end.
func (w *walker) value(rowsPath string, at int) error {
	first, err := w.decoder.Token()
	if err != nil {
		return err
	}
	start := w.decoder.InputOffset() - 1
	wanted := at > len(rowsPath)
	if opener, nested := first.(json.Delim); nested {
		var skipped json.RawMessage
		for index := 0; w.decoder.More(); index++ {
			name := strconv.Itoa(index)
			if opener == '{' {
				token, err := w.decoder.Token()
				if err != nil {
					return err
				}
				name, _ = token.(string)
			}
			if !wanted && strings.HasPrefix(rowsPath[at:]+".", name+".") {
				err = w.value(rowsPath, at+len(name)+1)
			} else {
				err = w.decoder.Decode(&skipped)
			}
			if err != nil {
				return err
			}
		}
		if wanted {
			w.last = skipped
		}
		if _, err := w.decoder.Token(); err != nil {
			return err
		}
	}
	if wanted {
		w.found = true
		w.first = first
		w.start = start
		w.end = w.decoder.InputOffset()
	}
	return nil
}
