package pipeline

// Output is somewhere that events go.
type Output struct {
	Name       string
	File       string     `setting:"file" doc:"The path or s3:// URL to write, or \"-\" for standard output. {FIELD} in it partitions the events, and .gz or .zst compresses them."`
	S3         *S3        `setting:"s3" doc:"Where the bucket of an s3:// file is. Default: the pipeline's s3."`
	Topic      string     `setting:"topic" doc:"The Kafka topic to write, in place of a file. Headers and timestamps are kept."`
	SQL        *SQLTable  `setting:"sql" doc:"Inserts events into a table of a database or, with key, upserts and deletes its rows."`
	HTTP       *Webhook   `setting:"http" doc:"Posts events to a URL, as a JSON array for each batch."`
	Redis      *RedisKeys `setting:"redis" doc:"Sets a key of a Redis server to each event."`
	Use        string     `setting:"use" doc:"The name of a sink or destination that is written in Go, in this program."`
	With       With       `setting:"with" doc:"That sink's own settings."`
	Key        []string   `setting:"key" is:"key" doc:"The field or fields that make a topic's message key, which is by default the input's, or that identify a row of a SQL table."`
	KeyFormat  string     `setting:"key_format" enum:"text json long int bytes avro protobuf" doc:"How the message key is written. Default: a key that is passed on keeps its bytes, one field is text, and several are a JSON object."`
	KeySchema  string     `setting:"key_schema" doc:"With key_format avro or protobuf, the path of the key's schema. Default: the latest version of the subject TOPIC-key."`
	DeleteWhen string     `setting:"delete_when" is:"expression" doc:"Events for which this is true are written as tombstones, or delete their row or Redis key. Default: those with _deleted, or whose _op is \"d\"."`
	Format     string     `setting:"format" enum:"jsonl csv tsv json parquet avro protobuf" doc:"How events are written: jsonl, json (one array), csv, tsv or parquet to a file; json, avro or protobuf to a topic. Default: by the extension, else a JSON object for each event."`
	Schema     string     `setting:"schema" doc:"The path of the schema to register and write with."`
	Subject    string     `setting:"subject" doc:"The registry's subject; without schema, its latest version is written. Default: TOPIC-value."`
	Columns    []string   `setting:"columns" doc:"CSV and Parquet: the fields to write, in order. SQL: the only fields to write, beside key. Default: all."`
	Formulas   string     `setting:"formulas" enum:"escape keep" doc:"CSV: escape, the default, puts an apostrophe before text that a spreadsheet would run as a formula. keep leaves it as it is."`
	Roll       *Roll      `setting:"roll" doc:"Writes a series of files, each with a suffix of its own, and each seen only when it is whole."`
	Steps      []Step     `setting:"steps" doc:"What happens to the events that are sent to this output, in order, before they are written."`
	Default    bool       `setting:"default" doc:"Takes the end of the chain. Needed only if several outputs are named by nothing else."`

	derived //nolint:unused // Package config reads it.
}
