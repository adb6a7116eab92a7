package format

import (
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/columns"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/source"
)

// checkFirstTime refuses a series that starts with what looks like a spreadsheet's
// count of days or a date without separators, which would be read as an epoch number.
// Cells are checked when their types are inferred.
func (s *Series) checkFirstTime(c *source.Chunk) error {
	settings := &s.opts.Source
	if s.timed || settings.Time == "" || settings.TimeFormat != "" || s.opts.HasCells(c.Start.Origin) ||
		slices.ContainsFunc(settings.Set, func(a config.Assignment) bool { return a.Field == settings.Time }) {
		return nil
	}
	c.Decode()
	s.timed = len(c.Records) > 0
	path := event.ParsePath(settings.Time)
	for _, record := range c.Records {
		if record.Err != nil || event.Validate(record.JSON) != nil {
			continue
		}
		value := path.In(record.JSON)
		switch {
		case event.IsNull(value):
		case columns.CouldBeDays(event.Text(value)):
			return fmt.Errorf("%s: the time %.40s could be a spreadsheet's days or seconds since 1970; set time_format to excel or unix",
				event.Place{Origin: c.Start.Origin, Line: record.Line}, value)
		case len(event.Text(value)) >= len("31012024") && columns.CouldBeDate(event.Text(value)):
			return fmt.Errorf("%s: the time %.40s %s", event.Place{Origin: c.Start.Origin, Line: record.Line}, value, columns.DateAdvice)
		default:
			return nil
		}
	}
	return nil
}
