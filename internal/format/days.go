package format

import (
	"fmt"

	"example.com/garnish/internal/event"
	"example.com/garnish/internal/format/csv"
	"example.com/garnish/internal/source"
)

// doubtTimes warns if the first times of a series look like a spreadsheet's
// days. CSV refuses those, but elsewhere small numbers are often meant as seconds.
func (s *Series) doubtTimes(c *source.Chunk) {
	const sampled = 100
	settings := &s.opts.Source
	if s.doubted || settings.Time == "" || settings.TimeFormat != "" || s.opts.HasCells(c.Start.Origin) {
		return
	}
	s.doubted = true
	c.Decode()
	path := event.ParsePath(settings.Time)
	var example []byte
	for _, record := range c.Records[:min(len(c.Records), sampled)] {
		if record.Err != nil || event.Validate(record.JSON) != nil {
			continue
		}
		if value := path.In(record.JSON); !event.IsNull(value) {
			if example = event.Text(value); !csv.CouldBeDays(example) {
				return
			}
		}
	}
	if example != nil {
		c.Warnings = append(c.Warnings, source.Warning{Topic: "times in " + c.Start.Origin, Message: fmt.Sprintf(
			"%s: times such as %.40s are read as seconds since 1970; set time_format to unix to say so, or to excel if they are a spreadsheet's days",
			c.Start.Origin, example)})
	}
}
