package config

import (
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/data/charset"
	"example.com/garnish/internal/data/eventtime"
)

// NoNextPage is the value of HTTP.Next that reads only the first page.
const NoNextPage = "none"

var (
	sourceKinds = []string{"file", "topic", "topic_pattern", "kinesis", "sql", "http", "redis", "use"}
	csvSettings = []string{"types", "nulls", "delimiter", "decimal", "header_line", "columns", "quoting", "totals"}
	timeFormats = []string{"unix", "unix_ms", "unix_us", "unix_ns", "unix_days", "excel", "day_first", "month_first"}
	headerName  = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
)

func (c *checker) source(at string, s *Source) {
	editSource(s).functions = Functions(c.p)
	c.multiline(at, s)
	editSource(s).s3 = S3Of(c.p, s.S3)
	c.s3File(at, s.File, s.S3)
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
	case s.Kinesis != nil:
		c.kinesisSource(at, s)
	case s.Use != "":
		c.customSource(at, s)
	case s.SQL != nil:
		c.sqlSource(at, s)
	case s.Redis != nil:
		c.redisSource(at, s)
	case s.HTTP != nil:
		c.httpSource(at, s)
	case s3url.Is(s.File):
		c.objectSource(at, s)
	default:
		c.fileSource(at, s)
	}
	if !HasArrivalTimes(s) && !c.isFaulty(at+".topic") && !c.isFaulty(at+".kinesis") {
		c.refuse(at, s, "applies only to a topic or a Kinesis stream", "start")
	}
	if !ReadsTopics(s) && !c.isFaulty(at+".topic") {
		c.refuse(at, s, "applies only to a topic", "key_format")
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
		c.reportf(at+".file", "file takes a path or s3://...; for another URL use http: {url: ...} or sql: {url: ...}")
	}
	if isCompressed(s.File) {
		c.refuse(at, s, "cannot read a compressed file as it grows", "follow")
	}
	if format := formatOf(s); slices.Contains([]string{"json", "yaml", "mmdb", "xlsx", "parquet"}, format) {
		c.refuse(at, s, "needs a format with a record per line, not "+format+"; if the file has that, set format: jsonl", "follow")
	}
}

func (c *checker) httpSource(at string, s *Source) {
	c.refuse(at, s, "applies only to files; a table reloads a URL with refresh", "follow")
	u, err := url.Parse(placeholder.ReplaceAllString(s.HTTP.URL, "x"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		c.reportf(at+".http.url", "url must be a valid http:// or https:// URL, with special characters percent-encoded")
	}
	c.headers(at+".http.headers", s.HTTP.Headers)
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

func (c *checker) headers(at string, headers map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		path := child(at, name)
		if !headerName.MatchString(name) {
			c.reportf(path, "%q is not a valid header name", name)
		} else if strings.ContainsAny(headers[name], "\r\n\x00") {
			c.reportf(path, "header %s must be a single line", name)
		}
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
