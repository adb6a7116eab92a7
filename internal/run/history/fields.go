package history

import (
	"example.com/garnish/internal/format/intake"
	"example.com/garnish/internal/format/shape"
	"example.com/garnish/internal/task"
)

// rowsSampled is how many rows show which fields a history has.
const rowsSampled = 10_000

// fieldCheck has a history's fields judged: fixed columns file by file, and
// anything else by the first rows.
type fieldCheck struct {
	link   *task.Link
	judge  Judge
	sample *intake.Sample
	origin string // the last one whose fixed columns were judged
}

// Judge returns an error if rows of some shape, which messages call owner, show that
// the step with an ID misspells a name.
type Judge func(id string, rows *shape.Shape, owner string) error

// add takes the jobs in order, once they are decoded.
func (c *fieldCheck) add(job *task.Job) error {
	chunk := &job.Chunk
	c.sample.Add(chunk, job.Tables.Lookup)
	if chunk.Columns == nil || chunk.Start.Origin == c.origin {
		return nil
	}
	c.origin = chunk.Start.Origin
	header := c.link.History.SeeColumns(chunk.Columns)
	if !header.Closed {
		return nil
	}
	return c.judge(c.link.ID, header, c.origin)
}

func (c *fieldCheck) end() error {
	return c.judge(c.link.ID, c.sample.Events, "the first rows of the history")
}
