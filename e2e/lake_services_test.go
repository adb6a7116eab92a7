//go:build services && unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/base/s3url"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/s3"
	"example.com/garnish/internal/testkit/awstest"
)

// duckDB returns the rows of a query, with a bar between values. It fetches no extension.
func (s *site) duckDB(query string) string {
	s.t.Helper()
	command := exec.Command("duckdb", "-bail", "-init", os.DevNull, "-list", "-noheader", "-c", "SET autoinstall_known_extensions = false; "+query)
	command.Dir = s.dir
	command.Env = append(os.Environ(), "TZ=UTC")
	output, err := command.CombinedOutput()
	if err != nil {
		s.t.Fatalf("DuckDB, which .ci/run installs: %v\n%s", err, output)
	}
	return string(output)
}

func (s *site) expectQuery(query string, want ...string) {
	s.t.Helper()
	if got := s.duckDB(query); got != strings.Join(want, "\n")+"\n" {
		s.t.Errorf("%s gives\n%s", query, got)
	}
}

func (s *site) numbersIn(glob string) (numbers []int) {
	s.check(json.Unmarshal([]byte(s.duckDB(fmt.Sprintf("SELECT list(n) FROM '%s'", glob))), &numbers))
	return numbers
}

// download copies a folder of S3 to one of the site.
func (s *site) download(folder, to string) {
	client, err := s3.New(config.S3{Endpoint: awstest.S3(s.t)})
	s.check(err)
	prefix, err := s3url.Parse(folder)
	s.check(err)
	for object, err := range client.List(s.t.Context(), prefix) {
		s.check(err)
		content, err := io.ReadAll(client.Open(s.t.Context(), object))
		s.check(err)
		name := to + strings.TrimPrefix(object.Key, prefix.Key)
		s.check(os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
		s.write(name, string(content))
	}
}

func fileTargets(s *site, onKafka bool) []target {
	folder := awstest.Folder(s.t)
	targets := []target{{
		name:     "bucket",
		settings: fmt.Sprintf(`file: "%s/part={part}/rows.parquet", roll: {every: 30ms}`, folder),
		rows: func() []int {
			s.download(folder, "bucket")
			return s.numbersIn("bucket/**/*.parquet")
		},
	}}
	if onKafka {
		return targets
	}
	for number, file := range []string{"rows.jsonl.gz", "rows.json.zst", "rows.csv.zst"} {
		targets = append(targets, target{name: fmt.Sprint("packed", number), settings: "file: " + file, rows: func() []int { return s.numbersIn(file) }})
	}
	return append(targets, target{
		name:     "folder",
		settings: `file: "folder/{part}/rows.csv.gz", roll: {every: 30ms, size: 200B}`,
		rows:     func() []int { return s.numbersIn("folder/**/*.csv.gz") },
	})
}

func TestDuckDBReadsParquetWithItsTypes(t *testing.T) {
	s := newSite(t)
	s.write("pipeline.yaml", `{inputs: {events: {file: events.jsonl}}, outputs: {out: {file: "out/city={place.city}/part.parquet"}}}`)
	s.write("events.jsonl", lines(3000, func(n int) string {
		return fmt.Sprintf(`{"id":%d,"amount":%d.10,"at":"2024-01-31T09:30:00.%06[1]d+01:00","day":"2024-02-29","ok":%[3]t,`+
			`"place":{"city":"a/b","tags":["x",null]},"items":[{"sku":"s%[2]d","sizes":[[%[2]d],[]]}],"counts":{"k%[1]d":%[1]d}}`+"\n", n, n%5, n%2 == 0)
	})+`{"id":9223372036854775807,"amount":-12345678901234567890.123456789,"big":18446744073709551616,"ratio":1e-300,"items":[]}`+"\n")
	s.start().Exit(0)
	const rows = " FROM 'out/**/*.parquet'"
	s.expectQuery("SELECT column_name, column_type FROM (DESCRIBE"+rows+")",
		"id|BIGINT", "amount|DECIMAL(38,9)", "at|TIMESTAMP WITH TIME ZONE", "day|DATE", "ok|BOOLEAN",
		"place|STRUCT(city VARCHAR, tags VARCHAR[])", "items|STRUCT(sku VARCHAR, sizes BIGINT[][])[]", "counts|MAP(VARCHAR, BIGINT)",
		"big|DECIMAL(38,0)", "ratio|DOUBLE", "city|VARCHAR")
	s.expectQuery("SELECT city, count(*), sum(amount), count(*) FILTER (ok), max(id), max(big), max(ratio)"+rows+" GROUP BY city ORDER BY city",
		"a/b|3000|6300.000000000|1500|2999|NULL|NULL",
		"NULL|1|-12345678901234567890.123456789|0|9223372036854775807|18446744073709551616|1e-300")
	s.expectQuery(`SELECT epoch_us("at"), day, place, items, counts`+rows+" WHERE id = 2999 AND amount > 4 AND place.city = 'a/b'",
		"1706689800002999|2024-02-29|{'city': a/b, 'tags': [x, NULL]}|[{'sku': s4, 'sizes': [[4], []]}]|{k2999=2999}")
}

func TestKillsLeaveTheRightRowsInOneParquetFile(t *testing.T) {
	const days, perDay = 4, 10_000
	s := newSite(t)
	s.write("pipeline.yaml", `{commit_interval: 5ms, inputs: {events: {file: events.jsonl}}, outputs: {out: {file: out.parquet}}}`)
	s.write("events.jsonl", "")
	s.start("--state", "kept").Exit(0)
	s.expectQuery("SELECT count(*) FROM 'out.parquet'", "0")
	random := rand.New(rand.NewPCG(*seed, 3))
	for day := range days {
		s.append("events.jsonl", lines(perDay, func(n int) string { return fmt.Sprintf(`{"n":%d,"day%d":true}`+"\n", day*perDay+n, day/2) }))
		for range 4 {
			s.start("--state", "kept")
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond) // only moves the moment of the kill
			s.Kill()
			s.duckDB("SELECT count(*) FROM 'out.parquet'")
		}
		s.start("--state", "kept").Exit(0)
	}
	s.expectQuery("SELECT count(*), count(DISTINCT n), count(day0), count(day1) FROM 'out.parquet'", "40000|40000|20000|20000")
}

func TestTheLakeExample(t *testing.T) {
	s := newSite(t)
	s.check(os.CopyFS(s.dir, os.DirFS("../examples/lake")))
	readme := s.read("README.md")
	_, query, _ := strings.Cut(readme, `duckdb -list -noheader -c "`)
	query, want, _ := strings.Cut(query, "\"\n")
	want, _, _ = strings.Cut(want, "\n```")
	for range 2 {
		s.start().Exit(0)
		s.expectQuery(query, want)
	}
}
