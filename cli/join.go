package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/config"
)

// joinFlags describe a pipeline of one join.
type joinFlags struct {
	keys   []string
	fields []string
	asOf   string
	join   config.Join
	format string
	saved  savedAs
}

func newJoin() *cobra.Command {
	var (
		f runFlags
		j joinFlags
	)
	command := &cobra.Command{
		Use:   "join EVENTS TABLE --key FIELD[=COLUMN]",
		Short: "Join one file of events to one table, with no pipeline file",
		Long: `Add to each event in EVENTS the row of TABLE that has its key, and write the
events to standard output. Either may be a file, a quoted glob, or - for JSON
Lines on standard input. An event with no row gets null, and a reason in _miss.

` + savedAsHelp,
		Example: `  garnish join orders.jsonl customers.csv --key customer_id=id
  garnish join flights.csv weather.csv --key origin,time_hour --fields temp --into . --format csv
  garnish join orders.csv prices.csv --key sku --as-of placed=since
  garnish join access.jsonl networks.csv --key ip=network --match cidr
  garnish join orders.csv towns.csv --key zip --encoding towns.csv=windows-1250 --columns towns.csv=zip,town`,
		Args: takes("a file of EVENTS", "a TABLE file"),
		RunE: func(command *cobra.Command, args []string) error {
			pipeline, err := j.pipeline(args[0], args[1])
			if err == nil {
				err = f.run(command, pipeline)
			}
			return withoutPlaces(err)
		},
	}
	flags := command.Flags()
	flags.StringSliceVarP(&j.keys, "key", "k", nil, "the event's `FIELD[=COLUMN]` in the table; several make a composite key")
	flags.StringVar(&j.asOf, "as-of", "", "take the row in force at the event's time: its `FIELD[=COLUMN]`, where COLUMN says when a row starts")
	flags.StringVar(&j.join.Into, "into", "", "put the row in this `FIELD`, or . to merge it (default: TABLE's name without extensions)")
	flags.StringSliceVar(&j.fields, "fields", nil, "take only these `[NAME=]COLUMN`s of the row")
	flags.StringVar(&j.join.Match, "match", "", "`HOW` keys are compared: exact, cidr or prefix (default exact)")
	flags.StringVar(&j.join.OnMiss, "on-miss", "keep", "`WHAT` to do with an event that has no row: keep, drop or fail")
	flags.StringVar(&j.format, "format", "jsonl", "write this `FORMAT`: jsonl, csv or tsv")
	j.saved.register(command)
	f.register(command)
	must(command.MarkFlagRequired("key"))
	for flag, choices := range map[string][]cobra.Completion{
		"match": {"exact", "cidr", "prefix"}, "on-miss": {"keep", "drop", "fail"}, "format": {"jsonl", "csv", "tsv"},
	} {
		must(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	}
	return command
}

func (j *joinFlags) pipeline(events, tableFile string) (*config.Pipeline, error) {
	sources, err := j.saved.sources(events, tableFile)
	if err != nil {
		return nil, err
	}
	input := config.Input{Name: "events", Source: sources[0]}
	table := config.Table{Name: nameOf(tableFile), Source: sources[1]}
	join := j.join
	if j.asOf != "" {
		field, column, _ := strings.Cut(j.asOf, "=")
		if field == "" {
			return nil, fmt.Errorf("--as-of %s names no field of the events", j.asOf)
		}
		input.Time = field
		table.Time = cmp.Or(column, field)
		join.AsOf = config.AtOrBefore
	}
	for _, key := range j.keys {
		field, column, _ := strings.Cut(key, "=")
		if field == "" {
			return nil, fmt.Errorf("--key %s names no field of the events", key)
		}
		join.Key, table.Key = append(join.Key, field), append(table.Key, cmp.Or(column, field))
	}
	if strings.Contains(tableFile, ".mmdb") {
		table.Key = nil // a MaxMind database is keyed by address
	}
	for _, field := range j.fields {
		name, column, _ := strings.Cut(field, "=")
		join.Fields = append(join.Fields, config.Field{Name: name, Column: cmp.Or(column, name)})
	}
	join.Table = table.Name
	return config.Resolve(config.Pipeline{
		Name:    "join",
		Inputs:  []config.Input{input},
		Tables:  []config.Table{table},
		Steps:   []config.Step{{Join: &join}},
		Outputs: []config.Output{{Name: "stdout", File: "-", Format: j.format}},
	})
}

// nameOf returns a file's name without extensions, if it has a name to speak of.
func nameOf(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	before, _, glob := strings.Cut(strings.NewReplacer("?", "*", "[", "*").Replace(name), "*")
	if glob || name == "-" {
		name = strings.TrimRight(before, "-_")
	}
	return cmp.Or(name, "table")
}

// withoutPlaces drops the places of problems, which are in a pipeline that the
// user never saw.
func withoutPlaces(err error) error {
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		return err
	}
	messages := make([]error, len(problems))
	for i, problem := range problems {
		at := problem.Place.String()
		if strings.HasPrefix(at, "tables.") && strings.HasSuffix(at, ".key") {
			problem.Message += "\nIf the table has another name for the key, write --key FIELD=COLUMN." +
				"\nIf it has no header, name its columns with --columns."
		}
		if strings.HasPrefix(at, "tables.") && strings.HasSuffix(at, ".time") {
			problem.Message += "\nIf the table has another name for the time, write --as-of FIELD=COLUMN."
		}
		messages[i] = errors.New(problem.Message)
	}
	return errors.Join(messages...)
}
