// Package nexmark holds the queries of the Nexmark benchmark, as pipelines and in the SQL of the peers.
package nexmark

import (
	"embed"
	"fmt"
	"strings"
)

// Queries is how many there are. They are numbered from 0.
const Queries = 23

//go:embed *.yaml *.sql
var files embed.FS

// Pipeline returns a query as a pipeline. It reads the data beside it, and writes in the folder out.
func Pipeline(query int) string { return read(fmt.Sprintf("q%d.yaml", query)) }

// SQL returns the statements that declare the data, and a query's SELECT, for "duckdb" or "flink".
func SQL(engine string, query int) (tables, selection string) {
	text := read(engine + ".sql")
	tables, _, _ = strings.Cut(text, "-- q0\n")
	_, selection, _ = strings.Cut(text, fmt.Sprintf("-- q%d\n", query))
	selection, _, _ = strings.Cut(selection, ";")
	return tables, selection
}

func read(name string) string {
	text, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the names are those of embedded files
	}
	return string(text)
}
