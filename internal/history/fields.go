package history

import (
	"slices"
	"strings"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/report"
	"example.com/garnish/internal/shape"
	"example.com/garnish/internal/task"
)

// rowsSampled is how many rows show which fields a history has.
const rowsSampled = 10_000

// fieldCheck warns of fields that a step reads and its history lacks. That is no
// error, since a history may be older than a field that one feature needs.
type fieldCheck struct {
	link   *task.Link
	fields []string
	warner *report.Warner
	batch  *event.Batch

	origin string // the last one whose fixed columns were judged
	sample shape.Shape
	rows   int // how many have been offered to the sample
}

// add takes the jobs in order, once they are decoded.
func (c *fieldCheck) add(job *task.Job) {
	chunk := &job.Chunk
	if chunk.Columns != nil && chunk.Start.Origin != c.origin {
		c.origin = chunk.Start.Origin
		header := c.link.History.ShapeOf(chunk.Columns)
		c.sample.Merge(header)
		for _, field := range c.fields {
			if header.Require(field, c.origin) != nil {
				c.warn(header, field, c.origin)
			}
		}
	}
	for i := range chunk.Records[:min(len(chunk.Records), rowsSampled-c.rows)] {
		c.batch.Reset()
		row := c.batch.Add()
		if c.link.History.Read(row, &chunk.Records[i], job.Tables.Lookup); row.Fate == event.Active {
			c.sample.Observe(row.JSON())
		}
		c.rows++
	}
}

// end judges what no header could: nested fields, and rows with no fixed columns.
func (c *fieldCheck) end() {
	for _, field := range c.fields {
		if len(c.sample.Names()) > 0 && c.sample.Find(field) == nil {
			c.warn(&c.sample, field, "the first rows of the history")
		}
	}
}

// warn passes over fields that are not in a row, and over the start of a name
// with dots, which is all that an expression tells of it.
func (c *fieldCheck) warn(rows *shape.Shape, field, owner string) {
	first, _, _ := strings.Cut(field, ".")
	if event.IsHiddenName(first) || slices.ContainsFunc(rows.Names(), func(name string) bool { return strings.HasPrefix(name, field+".") }) {
		return
	}
	c.warner.Warnf("history field "+c.link.ID+" "+field,
		"%v; %s reads it as null, so give its history set: {%s: COLUMN}, or set: {%[3]s: null} if it has none",
		rows.Missing(field, owner), c.link.Name, field)
}
