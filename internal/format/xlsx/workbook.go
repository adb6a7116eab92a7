// Package xlsx converts a sheet of an Excel workbook to CSV, so that it is read
// just as its export would be, but without what exporting does to dates and
// long numbers. It streams the XML itself: excelize's streaming reader gives neither
// a cell's type nor its format, and takes damage for the end of a sheet, while its
// other reader holds the whole sheet in memory.
package xlsx

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"example.com/garnish/internal/format/stream"
)

// The bounds on what is unpacked. The ZIP reader holds each part to its stated size.
const (
	maxSheetBytes  = 4 << 30
	maxStringBytes = 512 << 20 // the strings that cells share, which are held in memory
	maxIndexBytes  = 64 << 20  // each of the other parts

	// How many bytes of memory each byte of a part may take while it is read.
	sheetCost  = 0
	stringCost = 1
	indexCost  = 4
)

var errNoWorkbook = errors.New("this is a ZIP archive, but not an .xlsx workbook; save it as .xlsx or CSV")

type workbook struct {
	parts   map[string]*zip.File // by name in lower case
	sheets  []sheet
	from    epoch
	strings sharedStrings
	styles  []style
}

type sheet struct {
	name, part string
	hidden     bool
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

func damaged(err error) error {
	if errors.Is(err, errLongElement) {
		return err
	}
	return fmt.Errorf("the workbook is damaged or cut short (%w); save or copy it again", err)
}

func openWorkbook(file *io.SectionReader) (*workbook, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, damaged(err)
	}
	w := &workbook{parts: map[string]*zip.File{}, from: epoch1900}
	for _, part := range archive.File {
		w.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	if w.parts["_rels/.rels"] == nil {
		return nil, errNoWorkbook
	}
	roots, err := w.relationships("")
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		if path.Base(root.Type) == "officeDocument" && path.Ext(root.Target) == ".xml" {
			return w, w.load(root.Target)
		}
	}
	return nil, errNoWorkbook
}

// relationships returns those of a part, with the full names of their targets.
func (w *workbook) relationships(part string) ([]relationship, error) {
	var list struct{ Relationship []relationship }
	folder, name := path.Split(part)
	err := w.decode(folder+"_rels/"+name+".rels", &list)
	for i, r := range list.Relationship {
		if !path.IsAbs(r.Target) {
			r.Target = path.Join(folder, r.Target)
		}
		list.Relationship[i].Target = strings.TrimPrefix(r.Target, "/")
	}
	return list.Relationship, err
}

func (w *workbook) load(part string) error {
	var index struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	if err := w.decode(part, &index); err != nil {
		return err
	}
	if len(index.Sheets) == 0 {
		return errNoWorkbook
	}
	if index.Properties.From1904 {
		w.from = epoch1904
	}
	related, err := w.relationships(part)
	worksheets := map[string]string{}
	for i := 0; i < len(related) && err == nil; i++ {
		r := related[i]
		switch path.Base(r.Type) {
		case "worksheet":
			worksheets[r.ID] = r.Target
		case "sharedStrings":
			err = w.loadStrings(r.Target)
		case "styles":
			err = w.loadStyles(r.Target)
		}
	}
	for _, s := range index.Sheets {
		if part := worksheets[s.ID]; part != "" { // others hold a chart or macros
			w.sheets = append(w.sheets, sheet{name: s.Name, part: part, hidden: s.State != "" && s.State != "visible"})
		}
	}
	return err
}

func (w *workbook) open(name string, maxBytes uint64, cost int64) (io.ReadCloser, error) {
	part := w.parts[strings.ToLower(name)]
	if part == nil {
		return nil, damaged(fmt.Errorf("%.100q is missing", name))
	}
	if part.UncompressedSize64 > maxBytes {
		return nil, fmt.Errorf("%.100q in the workbook unpacks to more than the limit of %d MiB; save the sheet as CSV", name, maxBytes>>20)
	}
	if err := stream.CheckMemory(fmt.Sprintf("%.100q in the workbook", name), cost*int64(part.UncompressedSize64)); err != nil {
		return nil, err
	}
	content, err := part.Open()
	if err != nil {
		return nil, damaged(err)
	}
	return content, nil
}

func (w *workbook) decode(name string, into any) error {
	content, err := w.open(name, maxIndexBytes, indexCost)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := xml.NewTokenDecoder(newTokens(content)).Decode(into); err != nil {
		return damaged(err)
	}
	return nil
}

// choose returns the sheet with a name, or else the only visible one with data. Beside
// a table, sheets of one column are taken for notes. It is nil if none has any data.
func (w *workbook) choose(name string) (*sheet, error) {
	if name != "" {
		return w.find(name)
	}
	var tables, lists []sheet
	for _, s := range w.sheets {
		if s.hidden {
			continue
		}
		const sampledRows = 100
		columns, err := w.measure(&s, sampledRows)
		switch {
		case err != nil:
			return nil, err
		case columns.end > columns.first:
			tables = append(tables, s)
		case columns.end > 0:
			lists = append(lists, s)
		}
	}
	if len(tables) == 0 {
		tables = lists
	}
	switch len(tables) {
	case 0:
		return nil, nil
	case 1:
		return &tables[0], nil
	}
	return nil, fmt.Errorf("several sheets have data; set sheet to one of %.40q", namesOf(tables))
}

func (w *workbook) find(name string) (*sheet, error) {
	for i, s := range w.sheets {
		if strings.EqualFold(strings.TrimSpace(s.name), strings.TrimSpace(name)) {
			return &w.sheets[i], nil
		}
	}
	return nil, fmt.Errorf("there is no sheet %q; set sheet to one of %.40q", name, namesOf(w.sheets))
}

func namesOf(sheets []sheet) (names []string) {
	for _, s := range sheets {
		names = append(names, s.name)
	}
	return names
}
