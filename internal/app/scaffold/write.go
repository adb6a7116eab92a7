package scaffold

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// page is YAML being written. Whatever comes from a file goes through scalar,
// also in comments, so that it stays on its line.
type page struct{ strings.Builder }

func (p *page) linef(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func write(input *sample, joins []join, unjoined []*sample) string {
	var p page
	p.linef("# Drafted by garnish init from samples of the files. To see how well it matches:")
	p.linef("#   garnish check FILE --connect\n")
	p.linef("inputs:")
	p.source(input)
	if input.time != nil {
		p.time(input.time, "when each event happened; set zone if times with no offset are not UTC")
	}
	if len(joins) > 0 {
		p.linef("\ntables:")
	}
	for i, j := range joins {
		if i == 0 || j.table != joins[i-1].table {
			p.table(j)
		}
	}
	if len(joins) > 0 {
		p.linef("\nsteps:")
	}
	for _, j := range joins {
		p.join(j)
	}
	for _, table := range unjoined {
		p.linef("\n# No key was found for %s. To join it, add", scalar(table.file.Written))
		p.linef("#   to tables:  %s: {file: %s, key: COLUMN}", scalar(table.name), scalar(table.file.Written))
		p.linef("#   to steps:   - join: {table: %s, key: FIELD}", scalar(table.name))
	}
	p.linef("\n# Events go to standard output as JSON Lines. For a file instead:")
	p.linef("# outputs:\n#   enriched: {file: enriched.jsonl}")
	return p.String()
}

func (p *page) source(s *sample) {
	p.linef("  %s:\n    file: %s", scalar(s.name), scalar(s.file.Written))
	p.savedAs(s.file.Saved)
	if c := undecidedTime(s); c != nil {
		p.linef("    # time: %s\n    # time_format: day_first  # or month_first: the sample fits both", scalar(c.path))
	}
}

func (p *page) savedAs(s config.Source) {
	for _, setting := range [][2]string{
		{"encoding", s.Encoding}, {"delimiter", s.Delimiter}, {"decimal", s.Decimal}, {"types", s.Types.All}, {"quoting", s.Quoting},
		{"totals", s.Totals}, {"sheet", s.Sheet}, {"merged", s.Merged}, {"repeated_names", s.Repeats},
	} {
		if setting[1] != "" {
			p.linef("    %s: %s", setting[0], scalar(setting[1]))
		}
	}
	if s.HeaderLine > 0 {
		p.linef("    header_line: %d", s.HeaderLine)
	}
	if len(s.Columns) > 0 {
		p.linef("    columns:")
	}
	for _, name := range s.Columns {
		p.linef("      - %s", scalar(name))
	}
}

func (p *page) time(t *timeField, comment string) {
	p.linef("    time: %s  # %s", scalar(t.column.path), comment)
	if t.format != "" {
		p.linef("    time_format: %s", t.format)
	}
}

func (p *page) table(j join) {
	key := j.columns
	if j.kind == many {
		key = j.table.columns[:1]
	}
	p.source(j.table)
	p.linef("    key: %s  # %d different in %d sampled rows", list(pathsOf(key)), len(j.table.index(key, 0)), j.table.rows)
	if j.kind == versions {
		p.time(j.table.time, "each row is a version, in force from then")
	}
	if j.normalize != 0 {
		var names []string
		for i, name := range []string{"trim", "lower", "nfc"} {
			if j.normalize&(event.Trim<<i) != 0 {
				names = append(names, name)
			}
		}
		p.linef("    normalize: [%s]  # without it, %s of the keys match", strings.Join(names, ", "), percent(j.exactHits))
	}
}

func (p *page) join(j join) {
	rows := "in " + j.table.name
	if j.table.partial {
		rows = fmt.Sprintf("in the first %d rows of %s", j.table.rows, j.table.name)
	}
	p.linef("  # %s of the sampled keys are %s.", percent(j.hits), rows)
	if j.doubtful {
		p.linef("  # This is a guess: the samples do not settle it.")
	}
	if j.rival != "" {
		p.linef("  # %s would fit too.", j.rival)
	}
	if j.kind == repeated {
		p.linef("  # Keys repeat in the table, and the last row of each wins.")
	}
	p.linef("  - join:\n      table: %s", scalar(j.table.name))
	if j.each != "" {
		p.linef("      each: %s", scalar(j.each))
	}
	p.linef("      key: %s\n      into: %s", list(j.key), scalar(j.into))
	switch j.kind {
	case versions:
		p.linef("      as_of: true  # the version in force at the event's time")
	case many:
		p.linef("      column: %s\n      many: true  # all the rows that match, as an array", list(pathsOf(j.columns)))
	}
}

// percent rounds down, so that 100% means all.
func percent(share float64) string { return fmt.Sprint(math.Floor(share*100+1e-9), "%") }

func pathsOf(columns []*column) (paths []string) {
	for _, c := range columns {
		paths = append(paths, c.path)
	}
	return paths
}

func list(texts []string) string {
	if len(texts) == 1 {
		return scalar(texts[0])
	}
	scalars := make([]string, len(texts))
	for i, text := range texts {
		scalars[i] = scalar(text)
	}
	return "[" + strings.Join(scalars, ", ") + "]"
}

var (
	plainScalar = regexp.MustCompile(`^(\.\./|[A-Za-z_/])[\w./-]*$`)
	yamlWords   = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// scalar spells text so that a pipeline file reads it as that text, and as no
// variable. YAML has all of Go's escapes.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !slices.Contains(yamlWords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}
