package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// The bounds of a sample.
const (
	maxEvents  = 10_000
	maxRows    = 100_000
	maxBytes   = 32 << 20
	maxCells   = 2_000_000
	maxColumns = 500
	maxDepth   = 5
)

// sample is the start of a file, by column.
type sample struct {
	file     File
	name     string
	rows     int
	partial  bool // the file has more
	columns  []*column
	topLevel []string // the names of the records' own members
	time     *timeField
	depth    int // how many joins it is from the events
	// inElement says that its rows are joined to the elements of an array, where
	// arrays of their own are out of reach.
	inElement bool

	byPlace map[[2]string]*column // nil for a field that no path can name
	cells   int
	indexes map[indexName]index
}

// column is the keys that records have at a path, or the elements of an array do.
type column struct {
	array, path string
	cells       []string // by row, unless it is in an array; "" is no key
	values      map[string]struct{}
	filled      int
}

func (c *column) distinct() int { return len(c.values) }

// counts reports whether the column numbers its rows, so that any small number
// is found in it by chance.
func (c *column) counts() bool {
	_, one := c.values["1"]
	_, two := c.values["2"]
	return one || two
}

func read(ctx context.Context, f File, limit int) (*sample, error) {
	settings := f.Saved
	settings.File = f.Path
	reader, err := file.New(settings, file.Options{Once: true}).Open(ctx, source.Position{})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	s := &sample{file: f, byPlace: map[[2]string]*column{}, indexes: map[indexName]index{}}
	chunk := source.Chunk{Size: 64 << 10}
	size := 0
	for !s.partial {
		err := reader.Read(ctx, &chunk)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		chunk.Decode()
		for _, record := range chunk.Records {
			s.partial = s.rows == limit || size > maxBytes || s.cells > maxCells
			if s.partial {
				break
			}
			if mended := event.RepairNumbers(record.JSON); mended != nil {
				record.JSON = mended
			}
			if err := check(record); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", chunk.Start.Origin, record.Line, err)
			}
			s.add(record.JSON, record.JSON, "", nil)
			s.rows++
			size += len(record.JSON)
		}
	}
	s.time = timeOf(s)
	return s, nil
}

func check(record source.Record) error {
	if record.Err != nil {
		return record.Err
	}
	if err := event.Validate(record.JSON); err != nil {
		return err
	}
	text := strings.TrimSpace(string(record.JSON))
	if text[0] != '{' {
		return fmt.Errorf("a record must be an object, not %s", event.KindOf([]byte(text)))
	}
	return nil
}

// add notes the members of object, which is at the path above within root: a
// record, or an element of one of its arrays.
func (s *sample) add(root, object []byte, array string, above []string) {
	for quoted, value := range event.Members(object) {
		name := string(event.Text(quoted))
		parts := append(slices.Clip(above), name)
		if array == "" && above == nil && len(s.topLevel) < maxColumns && !slices.Contains(s.topLevel, name) {
			s.topLevel = append(s.topLevel, name)
		}
		path := strings.Join(parts, ".")
		switch {
		case name == "" || len(parts) > maxDepth:
		case value[0] == '{':
			s.add(root, value, array, parts)
		case value[0] != '[':
			s.addCell(root, value, array, path)
		case array == "" && event.ParsePath(path).In(root) != nil:
			for element := range event.Elements(value) {
				s.add(element, element, path, nil)
			}
		}
	}
}

func (s *sample) addCell(root, value []byte, array, path string) {
	c, known := s.byPlace[[2]string{array, path}]
	if !known && len(s.byPlace) < maxColumns {
		if event.ParsePath(path).In(root) != nil {
			c = &column{array: array, path: path, values: map[string]struct{}{}}
			s.columns = append(s.columns, c)
		}
		s.byPlace[[2]string{array, path}] = c
	}
	key, _ := event.AppendKey(nil, value, 0)
	if c == nil || len(key) == 0 || array == "" && len(c.cells) > s.rows {
		return
	}
	before := len(c.cells)
	if array == "" {
		c.cells = append(c.cells, make([]string, s.rows-before)...)
	}
	cell := string(key)
	c.cells, c.values[cell], c.filled = append(c.cells, cell), struct{}{}, c.filled+1
	s.cells += len(c.cells) - before
}

// isOwnID reports whether a column seems to name the file's own records.
func (s *sample) isOwnID(c *column) bool {
	return c == s.columns[0] && c.array == "" && s.rows > 1 && c.distinct() == s.rows
}
