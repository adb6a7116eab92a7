package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/format"
)

const savedAsHelp = `Flags such as --encoding say how a file was saved, as the settings of those names do.
Write FILE=VALUE for one of the files, or VALUE for all that the setting suits.`

// fileSetting is a setting of a source that commands with no pipeline file take as a flag.
type fileSetting struct {
	name, usage string
	formats     []string // those that it suits
	set         func(s *config.Source, value string) error
}

func setText(field func(*config.Source) *string) func(*config.Source, string) error {
	return func(s *config.Source, value string) error {
		*field(s) = value
		return nil
	}
}

var (
	cellFormats = []string{format.CSV, format.XLSX}

	// JSON is UTF-8 by its standard, so an encoding is for it only if it is named.
	fileSettings = []fileSetting{
		{"encoding", "read text in this `[FILE=]ENCODING`, such as windows-1250 (default UTF-8)", []string{format.CSV, format.Text, format.YAML},
			setText(func(s *config.Source) *string { return &s.Encoding })},
		{"columns", "give a file with no header these `[FILE=]NAMES`, with commas between", cellFormats,
			func(s *config.Source, value string) error {
				s.Columns = strings.Split(value, ",")
				return nil
			}},
		{"header_line", "take the header from this `[FILE=]LINE`", cellFormats,
			func(s *config.Source, value string) (err error) {
				s.HeaderLine, err = strconv.Atoi(value)
				return err
			}},
		{"delimiter", "part cells at this `[FILE=]CHARACTER`, or tab", []string{format.CSV},
			setText(func(s *config.Source) *string { return &s.Delimiter })},
		{"decimal", "read numbers with this decimal `[FILE=]MARK`: . or ,", cellFormats,
			setText(func(s *config.Source) *string { return &s.Decimal })},
		{"types", "read all cells as this `[FILE=]TYPE`, such as text", cellFormats,
			setText(func(s *config.Source) *string { return &s.Types.All })},
		{"quoting", "`[FILE=]HOW` a cell holds a quote: double, backslash or none", []string{format.CSV},
			setText(func(s *config.Source) *string { return &s.Quoting })},
		{"totals", "`[FILE=]WHAT` to do with a row of totals: skip or keep", cellFormats,
			setText(func(s *config.Source) *string { return &s.Totals })},
		{"sheet", "read a workbook's sheet of this `[FILE=]NAME`", []string{format.XLSX},
			setText(func(s *config.Source) *string { return &s.Sheet })},
		{"merged", "`[FILE=]HOW` merged cells are read: fill or first", []string{format.XLSX},
			setText(func(s *config.Source) *string { return &s.Merged })},
		{"repeated_names", "`[FILE=]WHICH` value counts where JSON has a name twice: last", []string{format.JSON, format.JSONL},
			setText(func(s *config.Source) *string { return &s.Repeats })},
	}
)

func (s fileSetting) flag() string { return strings.ReplaceAll(s.name, "_", "-") }

// savedAs holds the values of the flag of each of fileSettings.
type savedAs [][]string

func (a *savedAs) register(command *cobra.Command) {
	*a = make(savedAs, len(fileSettings))
	for i, setting := range fileSettings {
		command.Flags().StringArrayVar(&(*a)[i], setting.flag(), nil, setting.usage)
	}
}

// sources returns a source for each path, with the settings that the flags give it.
func (a savedAs) sources(paths ...string) ([]config.Source, error) {
	sources := make([]config.Source, len(paths))
	for i, path := range paths {
		sources[i].File = path
	}
	for i, setting := range fileSettings {
		for _, argument := range a[i] {
			if err := setting.apply(sources, argument); err != nil {
				return nil, fmt.Errorf("--%s %s: %w", setting.flag(), argument, err)
			}
		}
	}
	return sources, nil
}

func (s fileSetting) apply(sources []config.Source, argument string) error {
	var suited []*config.Source
	for i := range sources {
		source := &sources[i]
		if value, named := strings.CutPrefix(argument, source.File+"="); named {
			return s.set(source, value)
		}
		if slices.Contains(s.formats, format.OfName(source.File)) {
			suited = append(suited, source)
		}
	}
	if strings.Contains(argument, "=") {
		return errors.New("what stands before = must be one of the files, spelt as on the command line")
	}
	if len(suited) == 0 || len(suited) > 1 && s.name == "columns" {
		return fmt.Errorf("say which file is meant, as in --%s %s=%s", s.flag(), sources[len(sources)-1].File, argument)
	}
	for _, source := range suited {
		if err := s.set(source, argument); err != nil {
			return err
		}
	}
	return nil
}
