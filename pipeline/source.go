package pipeline

import "time"

// Input is a source of events.
type Input struct {
	Name string
	Source
	Lateness  time.Duration `setting:"lateness" is:"zeroable" doc:"How long results wait for stragglers. Default: 5s when live; a finite run waits for its end. In Go, where 0 means the default, a nanosecond asks for no wait."`
	LateLimit time.Duration `setting:"late_limit" is:"zeroable" doc:"How far behind the newest event time an event may be and still count. State is kept that long, on disk. Default: 24h, and never less than lateness."`
	Late      string        `setting:"late" doc:"An output, or drop, for events that a step cannot count because they are past late_limit. Without it they are bad events."`
	Idle      time.Duration `setting:"idle" default:"30s" doc:"How long a live input may be silent before event time moves with the wall clock."`
	Correct   *Correct      `setting:"correct" doc:"Keeps the latest event of each id, and sends it again with _revision when a table changes what comes of it. true goes by the message key, until that is deleted."`
}

// Correct says which of an input's events are kept current, and for how long.
type Correct struct {
	ID  []string      `setting:"id" is:"key" doc:"The field or fields that tell events apart. An event replaces the one before it with the same id. Default: the message key."`
	For time.Duration `setting:"for" doc:"How long an event is kept, in event time. Default, for an input with deletes: until it is deleted."`
}

// Source says where records come from and how they are read.
type Source struct {
	File         string       `setting:"file" doc:"A path, a glob (read in name order) or \"-\" for standard input. A path or a glob may start with s3://BUCKET/. Files ending in .gz or .zst are unpacked."`
	Follow       bool         `setting:"follow" doc:"Keeps reading a file as it grows, through rotation, the new objects of a glob in S3, or a PostgreSQL table as it changes."`
	S3           *S3          `setting:"s3" doc:"Where the bucket of an s3:// file is. Default: the pipeline's s3."`
	Topic        string       `setting:"topic" is:"list" doc:"A Kafka topic, read committed. An input or a history may have several, as a list or with commas between them."`
	TopicPattern string       `setting:"topic_pattern" doc:"For an input or a history, in place of topic: an RE2 pattern for the whole name of each topic to read. An input picks up new topics that match, and reads them from their start."`
	Kinesis      *Kinesis     `setting:"kinesis" doc:"For an input: a stream of Amazon Kinesis, whose records are JSON."`
	Start        string       `setting:"start" doc:"Where a topic or a Kinesis stream is read from if no position is saved: earliest (the default), latest, or a time."`
	SQL          *SQL         `setting:"sql" doc:"Reads the rows of a query or of a table."`
	Redis        *RedisTable  `setting:"redis" doc:"In an on_demand table, asks a Redis server for each key."`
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

	derived //nolint:unused // Package config reads it.
}

// SQL is a query on a database, or one of its tables.
type SQL struct {
	URL         string `setting:"url" is:"required" doc:"postgres://..., mysql://... or sqlite:PATH."`
	Query       string `setting:"query" doc:"The query. In an on_demand table, :key (or :COLUMN for each part of the key) is bound to the key."`
	Table       string `setting:"table" doc:"In place of query: the table, or SCHEMA.TABLE, to read whole. With follow, PostgreSQL then sends its changes."`
	Slot        string `setting:"slot" doc:"With follow: the replication slot, which is made if it is missing. Default: a name made of the pipeline's, the source's and the state folder's."`
	Publication string `setting:"publication" doc:"With follow: a publication that has the table, which is made if it is missing. Default: one of the pipeline's own."`
}

// RedisTable is the keys of a Redis server that hold a table's rows.
type RedisTable struct {
	URL string `setting:"url" is:"required" doc:"redis://... or, for TLS, rediss://..."`
	Key string `setting:"key" default:"{key}" doc:"The Redis key of a row, in which {key} (or {COLUMN} for each part of the key) stands for the table's."`
}

// HTTP is a URL that answers with rows.
type HTTP struct {
	URL         string            `setting:"url" is:"required" doc:"An http:// or https:// URL. In an on_demand table, {key} (or {COLUMN} for each part of the key) is the escaped key."`
	Headers     map[string]string `setting:"headers" doc:"Headers to send with each request."`
	Rows        string            `setting:"rows" doc:"The path of the array of rows in a JSON reply."`
	Next        string            `setting:"next" doc:"The path of the next page's URL in a JSON reply, or of its cursor. none reads only the first page. Default: the Link header."`
	CursorParam string            `setting:"cursor_param" doc:"The parameter of the URL that takes what next names, if that is a cursor or a page's number."`
}

// Types fixes the types of CSV columns: "text", "number" or "boolean".
type Types struct {
	All     string
	Columns map[string]string
}

// With is the settings of a Go step or a connector, whose types only that knows. A value
// is a slice, a map with text keys, or something that prints as it would be
// written in a file.
type With map[string]any
