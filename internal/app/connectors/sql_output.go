package connectors

import (
	"context"
	"fmt"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/sqlout"
)

func (sqlKind) writes(out *config.Output) bool { return out.SQL != nil }

func (sqlKind) outputTraits(out *config.Output) OutputTraits {
	return OutputTraits{Kind: "sql", Deletes: len(out.Key) > 0}
}

func (sqlKind) prepare(_ context.Context, o *Opener, outputs *Outputs, number int) error {
	settings := &o.Pipeline.Outputs[number]
	table, err := sqlout.New(sqlout.Settings{
		URL:     settings.SQL.URL,
		Table:   settings.SQL.Table,
		Key:     settings.Key,
		Columns: settings.Columns,
		// A run that is read once, to its end, sends nothing before that.
		IsAlsoRead: config.WritesWhatAnInputReads(o.Pipeline, settings) && (!o.Once || config.Live(o.Pipeline)),
	})
	if err != nil {
		return fmt.Errorf("output %s: %w", settings.Name, err)
	}
	entry := &outputs.All[number]
	entry.Destination = table
	entry.Identity = identityOfURL(settings.SQL.URL, config.Dir(o.Pipeline)) + " " + settings.SQL.Table
	return nil
}
