package config

import (
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/charset"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/eventtime"
)

// Source says where records come from and how they are read.
type Source struct {
	File         string       `setting:"file" doc:"A path, a glob (read in name order) or \"-\" for standard input. Files ending in .gz or .zst are unpacked."`
	Follow       bool         `setting:"follow" doc:"Keeps reading the file as it grows, through rotation."`
	Topic        string       `setting:"topic" is:"list" doc:"A Kafka topic, read committed. An input or a history may have several, as a list or with commas between them."`
	TopicPattern string       `setting:"topic_pattern" doc:"For an input or a history, in place of topic: an RE2 pattern for the whole name of each topic to read. An input picks up new topics that match, and reads them from their start."`
	Start        string       `setting:"start" doc:"Where a topic is read from if no position is saved: earliest (the default), latest, or a time."`
	SQL          *SQL         `setting:"sql" doc:"Reads the rows of a query."`
	HTTP         *HTTP        `setting:"http" doc:"Reads the rows that a URL answers with."`
	Use          string       `setting:"use" doc:"The name of a source that is written in Go, in this program. In an on_demand table, that of a fetcher."`
	With         With         `setting:"with" doc:"That connector's own settings."`
	Format       string       `setting:"format" enum:"jsonl json csv tsv yaml text xlsx parquet avro protobuf mmdb" doc:"How records are written. Default: by each file's extension or the registry's framing, else jsonl."`
	KeyFormat    string       `setting:"key_format" enum:"text json long int bytes avro protobuf" doc:"How a topic's message keys are written. Default: JSON objects and strings, framed keys and Struct{...} are known by their look, and other keys are text."`
	Changelog    string       `setting:"changelog" enum:"debezium upsert" doc:"Reads each record as a change to a row. upsert is for an input topic, where a record is its key's new value and a tombstone its delete."`
	Time         string       `setting:"time" doc:"The field that holds an event's time, or the time from which a table's row is in force."`
	Zone         string       `setting:"zone" doc:"The zone of times that have no offset, such as Europe/Paris. Default: the pipeline's; else, for a table, the inputs'; else UTC."`
	TimeFormat   string       `setting:"time_format" doc:"unix, unix_ms, unix_us, unix_ns, unix_days, excel, day_first, month_first, or a layout such as %d/%m/%Y. day_first, month_first and %y read a year of two digits as 1969 to 2068. Default: RFC 3339 and its relatives, or an epoch number told by its size."`
	Where        string       `setting:"where" is:"expression" doc:"Keeps only the records for which this is true."`
	Set          []Assignment `setting:"set" doc:"Sets fields, in order, as records are read."`
	Types        Types        `setting:"types" enum:"text number boolean" doc:"CSV and Excel: one type for all columns, or types by column. Default: judged from the cells."`
	Nulls        []string     `setting:"nulls" is:"zeroable" doc:"CSV and Excel: cells that stand for null."`
	Delimiter    string       `setting:"delimiter" doc:"CSV: the one character between cells, or tab."`
	Encoding     string       `setting:"encoding" doc:"The character encoding of the text, such as utf-16le, windows-1250 or shift_jis. A byte-order mark comes before it. Default: UTF-8."`
	Decimal      string       `setting:"decimal" enum:". ," doc:"CSV, and a workbook's text: the decimal mark of numbers."`
	HeaderLine   int          `setting:"header_line" doc:"CSV and Excel: the line that holds the header, counted from 1. Lines above it are skipped."`
	Columns      []string     `setting:"columns" doc:"CSV and Excel: the names of all columns, in order, for a file with no header. With header_line, they replace that line."`
	Quoting      string       `setting:"quoting" enum:"double backslash none" doc:"CSV: how a quoted cell holds a quote: doubled, or after a backslash as Spark writes it. With none, quotes are plain text. Default: double, unless the first rows show otherwise."`
	Totals       string       `setting:"totals" enum:"skip keep" doc:"CSV and Excel: what becomes of a row that looks like the totals of the others. Default: it is a bad record."`
	Merged       string       `setting:"merged" enum:"fill first" doc:"Excel: whether cells that are merged downwards give their value to each of their rows, or only to the first. Default: fill, but a number outside the first column is an error."`
	Repeats      string       `setting:"repeated_names" enum:"last" doc:"JSON: lets the last value count where an object has one name twice. Default: such a record is bad."`
	Multiline    string       `setting:"multiline" doc:"Text: an RE2 pattern for the first line of a record. Other lines join the record before them."`
	Sheet        string       `setting:"sheet" doc:"Excel: the name of the sheet. Default: the only visible one that has data."`

	keys      []string          // see WithKeyColumns
	named     []string          // see WithNamedColumns
	inherited event.Zones       // see SourceZones
	ofTable   bool              // see IsTable
	source    connector.Source  // see CustomSource
	fetcher   connector.Fetcher // see CustomFetcher
	functions connector.Functions
}

// SQL is a query on a database.
type SQL struct {
	URL   string `setting:"url" is:"required" doc:"postgres://..., mysql://... or sqlite:PATH."`
	Query string `setting:"query" is:"required" doc:"The query. In an on_demand table, :key (or :COLUMN for each part of the key) is bound to the key."`
}

// HTTP is a URL that answers with rows.
type HTTP struct {
	URL         string            `setting:"url" is:"required" doc:"An http:// or https:// URL. In an on_demand table, {key} (or {COLUMN} for each part of the key) is the escaped key."`
	Headers     map[string]string `setting:"headers" doc:"Headers to send with each request."`
	Rows        string            `setting:"rows" doc:"The path of the array of rows in a JSON reply."`
	Next        string            `setting:"next" doc:"The path of the next page's URL in a JSON reply, or of its cursor. none reads only the first page. Default: the Link header."`
	CursorParam string            `setting:"cursor_param" doc:"The parameter of the URL that takes what next names, if that is a cursor or a page's number."`
}

// NoNextPage is the value of HTTP.Next that reads only the first page.
const NoNextPage = "none"

// Types fixes the types of CSV columns: "text", "number" or "boolean".
type Types struct {
	All     string
	Columns map[string]string
}

// Assignment gives a field the value of an expression.
type Assignment struct{ Field, Expression string }

var (
	sourceKinds = []string{"file", "topic", "topic_pattern", "sql", "http", "use"}
	csvSettings = []string{"types", "nulls", "delimiter", "decimal", "header_line", "columns", "quoting", "totals"}
	timeFormats = []string{"unix", "unix_ms", "unix_us", "unix_ns", "unix_days", "excel", "day_first", "month_first"}
	sqlSchemes  = []string{"postgres://", "postgresql://", "mysql://", "mariadb://", sqliteScheme}
	headerName  = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
)

func (c *checker) source(at string, s *Source) {
	s.functions = Functions(c.p)
	c.multiline(at, s)
	kinds := given(s, sourceKinds...)
	switch {
	case len(kinds) == 0:
		if !c.hasUnread(at) {
			c.reportf(at, "%s needs a source: one of file, topic, sql or http", at)
		}
	case len(kinds) > 1:
		c.reportf(child(at, kinds[1]), "%s has both %s and %s; keep one source", at, kinds[0], kinds[1])
	case ReadsTopics(s):
		c.topicSource(at, s)
	case s.Use != "":
		c.customSource(at, s)
	case s.SQL != nil:
		c.sqlSource(at, s)
	case s.HTTP != nil:
		c.httpSource(at, s)
	default:
		c.fileSource(at, s)
	}
	if !ReadsTopics(s) && !c.isFaulty(at+".topic") {
		c.refuse(at, s, "applies only to a topic", "start", "key_format")
		c.refuseUpserts(at, s, "applies only to a topic")
		if needsRegistry(s.Format) {
			c.reportf(at+".format", "format: %s applies only to a topic", s.Format)
		}
	}
	if s.Use == "" && !c.isFaulty(at+".use") {
		c.refuse(at, s, "needs use, the connector that takes these settings", "with")
	}
	c.reading(at, s)
	c.times(at, s)
}

func (c *checker) fileSource(at string, s *Source) {
	if s.File == standardStream {
		if c.stdinReader != "" {
			c.reportf(at+".file", "standard input can be read only once, and %s reads it", c.stdinReader)
		}
		c.stdinReader = at
		c.refuse(at, s, "does not apply to standard input, which is always read until it ends", "follow")
		return
	}
	if strings.Contains(s.File, "://") {
		c.reportf(at+".file", "file takes a path; for a URL use http: {url: ...} or sql: {url: ...}")
	}
	if isCompressed(s.File) {
		c.refuse(at, s, "cannot read a compressed file as it grows", "follow")
	}
	if format := formatOf(s); slices.Contains([]string{"json", "yaml", "mmdb", "xlsx", "parquet"}, format) {
		c.refuse(at, s, "needs a format with a record per line, not "+format+"; if the file has that, set format: jsonl", "follow")
	}
}

func (c *checker) sqlSource(at string, s *Source) {
	c.refuse(at, s, "does not apply to a query", append([]string{"follow", "format", "encoding"}, csvSettings...)...)
	known := slices.ContainsFunc(sqlSchemes, func(scheme string) bool {
		return strings.HasPrefix(s.SQL.URL, scheme) && s.SQL.URL != sqliteScheme
	})
	if !known {
		c.reportf(at+".sql.url", "url must be postgres://..., mysql://... or sqlite:PATH")
	}
}

func (c *checker) httpSource(at string, s *Source) {
	c.refuse(at, s, "applies only to files; a table reloads a URL with refresh", "follow")
	u, err := url.Parse(placeholder.ReplaceAllString(s.HTTP.URL, "x"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		c.reportf(at+".http.url", "url must be a valid http:// or https:// URL, with special characters percent-encoded")
	}
	for _, name := range slices.Sorted(maps.Keys(s.HTTP.Headers)) {
		path := child(at+".http.headers", name)
		if !headerName.MatchString(name) {
			c.reportf(path, "%q is not a valid header name", name)
		} else if strings.ContainsAny(s.HTTP.Headers[name], "\r\n\x00") {
			c.reportf(path, "header %s must be a single line", name)
		}
	}
	if s.HTTP.Next == "" || s.HTTP.Next == NoNextPage {
		c.refuse(at+".http", s.HTTP, "needs next, the path of the cursor in a reply", "cursor_param")
	} else if s.HTTP.Rows == "" {
		c.refuse(at+".http", s.HTTP, "needs rows, the path of the rows in a reply", "next")
	}
	if s.Format == "mmdb" {
		c.reportf(at+".format", "a MaxMind database must be a file")
	} else if s.Format != "" && s.Format != "json" && !c.isFaulty(at+".format") {
		c.refuse(at+".http", s.HTTP, "applies only to JSON replies, and the format is "+s.Format, "rows")
	}
}

// reading checks the settings that say how bytes become records.
func (c *checker) reading(at string, s *Source) {
	if !c.isFaulty(at + ".format") {
		format := formatOf(s)
		if format != "xlsx" {
			c.refuse(at, s, "applies only to an Excel workbook; remove it or set format: xlsx", "sheet", "merged")
		}
		if ReadsTopics(s) && (format == "xlsx" || format == "parquet") {
			c.reportf(at+".format", "format: %s applies only to a file or a URL", format)
		}
		if slices.Contains([]string{"csv", "tsv", "xlsx", "yaml", "text", "mmdb"}, format) {
			c.refuse(at, s, "applies only to JSON", "repeated_names")
		}
		switch format {
		case "":
		case "xlsx":
			c.refuse(at, s, "does not apply to an Excel workbook", "changelog", "delimiter", "encoding", "quoting")
		case "parquet":
			c.refuse(at, s, "does not apply to Parquet, which has its own types", append([]string{"encoding"}, csvSettings...)...)
		case "csv", "tsv":
			c.refuse(at, s, "needs JSON records, not "+format, "changelog")
		case "text":
			c.refuse(at, s, "needs JSON records, not text", "changelog")
			fallthrough
		default:
			c.refuse(at, s, "applies only to CSV, and this source is read as "+format+"; remove it or set format: csv", csvSettings...)
		}
	}
	if s.Encoding != "" {
		if err := charset.Check(s.Encoding); err != nil {
			c.reportf(at+".encoding", "%v", err)
		}
	}
	named := map[string]bool{}
	for _, name := range s.Columns {
		if named[name] {
			c.reportf(at+".columns", "columns has %q twice; give each column a name of its own", name)
		}
		named[name] = true
	}
	switch d := s.Delimiter; {
	case d == "" || d == "tab":
	case utf8.RuneCountInString(d) != 1 || strings.ContainsAny(d, "\"\r\n\x00"):
		c.reportf(at+".delimiter", "delimiter must be tab, or one character that is not a quote or a line break")
	}
}

func (c *checker) times(at string, s *Source) {
	c.zone(at+".zone", s.Zone)
	switch format := s.TimeFormat; {
	case format == "":
	case strings.Contains(format, "%"):
		if _, err := eventtime.NewParser(format, nil); err != nil {
			c.reportf(at+".time_format", "%v", err)
		}
	case !slices.Contains(timeFormats, format):
		c.reportf(at+".time_format", "time_format %q is neither a known name nor a layout such as %%d/%%m/%%Y%s", format, Suggest(format, timeFormats))
	}
	if !c.timed(at, s) {
		c.refuse(at, s, "needs time, the field that it describes", "time_format")
	}
}

// timed reports whether the records of s have times, or were meant to.
func (c *checker) timed(at string, s *Source) bool {
	return s.Time != "" || setsTime(s.Set) || c.isFaulty(at+".time")
}

func setsTime(set []Assignment) bool {
	return slices.ContainsFunc(set, func(a Assignment) bool { return a.Field == "_time" })
}

// formatOf returns the format of s, or "" if only reading it can tell.
func formatOf(s *Source) string {
	if s.Format != "" {
		return s.Format
	}
	switch ext := extension(s.File); ext {
	case "jsonl", "json", "csv", "tsv", "yaml", "mmdb", "xlsx", "parquet":
		return ext
	case "xlsm":
		return "xlsx"
	case "parq", "pq":
		return "parquet"
	case "ndjson":
		return "jsonl"
	case "yml":
		return "yaml"
	}
	return ""
}

func isCompressed(file string) bool {
	ext := strings.ToLower(filepath.Ext(file))
	return ext == ".gz" || ext == ".zst"
}

// extension returns the extension under any compression, without its dot.
func extension(file string) string {
	if isCompressed(file) {
		file = strings.TrimSuffix(file, filepath.Ext(file))
	}
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(file), "."))
}
