package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/base/hidden"
	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/data/partition"
)

// Extensions, by what they promise.
var (
	parquetExtensions = []string{"parquet", "parq", "pq"}
	foreignExtensions = []string{
		"arrow", "avro", "bson", "cbor", "db", "duckdb", "feather", "geojson", "htm", "html", "mmdb", "msgpack", "ods", "orc",
		"pb", "pdf", "psv", "sql", "sqlite", "sqlite3", "toml", "xls", "xlsb", "xlsm", "xlsx", "xml", "yaml", "yml",
	}
	packedExtensions = []string{"7z", "br", "bz2", "gz", "gzip", "lz4", "snappy", "tar", "tgz", "xz", "zip", "zst", "zstd"}
)

// HasColumns reports whether an output is one file of rows under a header.
func HasColumns(out *Output) bool { return isDelimited(out) && !WritesSeries(out) }

func isDelimited(out *Output) bool { return out.Format == "csv" || out.Format == "tsv" }

// WritesSeries reports whether an output writes files that each have a suffix of their own.
func WritesSeries(out *Output) bool {
	return out.File != "" && (out.Roll != nil || s3url.Is(out.File) || partition.HasFields(out.File, literalBytes(out)))
}

// SeriesOf returns the path of an output that writes a series. It is nil for any other, and for a wrong one.
func SeriesOf(out *Output) *partition.Pattern {
	if !WritesSeries(out) {
		return nil
	}
	pattern, err := parseSeries(out)
	if err != nil {
		return nil
	}
	return pattern
}

// PartitionFields returns the fields that the path of an output names.
func PartitionFields(out *Output) []string {
	if series := SeriesOf(out); series != nil {
		return series.Fields()
	}
	return nil
}

func parseSeries(out *Output) (*partition.Pattern, error) {
	return partition.Parse(filepath.ToSlash(out.File), literalBytes(out))
}

// literalBytes returns how much of an output's path came from the pipeline's folder, where braces name no field.
func literalBytes(out *Output) (shared int) {
	folder := hidden.Get[madeOutput](out).folder + string(filepath.Separator)
	for i := 0; i < min(len(folder), len(out.File)) && folder[i] == out.File[i]; i++ {
		if folder[i] == filepath.Separator {
			shared = i
		}
	}
	return shared
}

func (c *checker) fileOutput(at string, out *Output) {
	if out.File == "" && !c.hasUnread(at) {
		c.reportf(at+".file", "output %q needs file: a path, or \"-\" for standard output; or topic, sql, http or redis", out.Name)
	}
	c.refuse(at, out, "applies only to a topic", "key", "key_format", "key_schema", "schema", "subject")
	c.refuse(at, out, "does not apply to a file, from which nothing can be deleted; drop such events with a filter", "delete_when")
	if err := CheckPath(out.File); err != nil && !s3url.Is(out.File) {
		c.reportf(at+".file", "%v", err)
	}
	c.fileFormat(at, out)
	c.series(at, out)
	if out.Format == "parquet" {
		c.parquetOutput(at, out)
	}
	if isDelimited(out) || c.isFaulty(at+".format") || c.isFaulty(at+".file") {
		return
	}
	c.refuse(at, out, "applies only to CSV", "formulas")
	if out.Format != "parquet" {
		c.refuse(at, out, "applies only to CSV and Parquet; set format, or shape events with remove", "columns")
	}
}

func (c *checker) fileFormat(at string, out *Output) {
	const formats = "jsonl, json, csv, tsv or parquet"
	if needsRegistry(out.Format) {
		c.reportf(at+".format", "format: %s applies only to a topic; a file is %s", out.Format, formats)
	}
	ext := extension(out.File)
	if slices.Contains(packedExtensions, ext) {
		c.reportf(at+".file", "an output can be compressed as .gz or .zst, and not as .%s; change the extension", ext)
	}
	switch {
	case out.Format != "":
	case ext == "csv", ext == "tsv", ext == "json":
		out.Format = ext
	case slices.Contains(parquetExtensions, ext):
		out.Format = "parquet"
	default:
		out.Format = "jsonl"
		if slices.Contains(foreignExtensions, ext) {
			c.reportf(at+".file", "outputs are %s, not %s; change the extension, or set format", formats, ext)
		}
	}
}

func (c *checker) series(at string, out *Output) {
	if !WritesSeries(out) || c.isFaulty(at+".file") {
		return
	}
	if out.File == standardStream || out.File == os.DevNull {
		c.reportf(at+".roll", "roll needs the path of a file, and %s is a stream", out.File)
	}
	if _, err := parseSeries(out); err != nil {
		c.reportf(at+".file", "%v", err)
	}
}

func (c *checker) parquetOutput(at string, out *Output) {
	switch {
	case isCompressed(out.File):
		c.reportf(at+".file", "Parquet is compressed already, and no reader takes it in %s; drop that extension", filepath.Ext(out.File))
	case out.File == standardStream:
		c.reportf(at+".format", "Parquet cannot go to standard output; give the path of a file")
	case Live(c.p) && !WritesSeries(out):
		c.reportf(at+".file", "a Parquet file can be read only once it is complete, and this pipeline is live; add roll: {every: 1m} to write a series of files")
	}
}

// overlaps finds the outputs that write over each other, or over what the pipeline reads.
func (c *checker) overlaps() {
	for i := range c.p.Outputs {
		out := &c.p.Outputs[i]
		at := child("outputs", out.Name) + ".file"
		if out.File == "" || out.File == os.DevNull {
			continue
		}
		glob := globOf(out)
		for _, other := range slices.Backward(c.p.Outputs[:i]) {
			if other.File != "" && globsOverlap(glob, globOf(&other)) {
				c.reportf(at, "output %q already writes %q; name that output instead, or choose another file", other.Name, out.File)
				break
			}
		}
		if reader := c.readerOfOutput(out); reader != "" {
			c.reportf(at, "output %q would overwrite %s, which is %s; choose another file", out.Name, out.File, reader)
		}
	}
}

func globOf(out *Output) string {
	if series := SeriesOf(out); series != nil {
		return absoluteGlob(series.Glob(escapeGlob))
	}
	return absoluteGlob(escapeGlob(out.File))
}

func absoluteGlob(glob string) string {
	if s3url.Is(glob) {
		return glob
	}
	if !filepath.IsAbs(glob) {
		glob = filepath.Join(escapeGlob(absolute(".")), glob)
	}
	return filepath.ToSlash(filepath.Clean(glob))
}

func (c *checker) readerOfOutput(out *Output) string {
	if !WritesSeries(out) {
		return c.readerOf(out.File)
	}
	for at, s := range Sources(c.p) {
		if strings.ContainsAny(s.File, "*?[") && globsOverlap(globOf(out), absoluteGlob(s.File)) {
			return "read by " + at
		}
	}
	return ""
}
