package config

import (
	"iter"
	"path/filepath"
	"strings"

	"example.com/garnish/internal/base/hidden"
)

const (
	standardStream = "-" // the file that is standard input or output
	sqliteScheme   = "sqlite:"
)

// Sources yields the source of every input, table and history, with its path.
func Sources(p *Pipeline) iter.Seq2[string, *Source] {
	return func(yield func(string, *Source) bool) {
		for i, in := range p.Inputs {
			if !yield(child("inputs", in.Name), &p.Inputs[i].Source) {
				return
			}
		}
		for i, t := range p.Tables {
			if !yield(child("tables", t.Name), &p.Tables[i].Source) {
				return
			}
		}
		for i, history := range Histories(p) {
			if !yield(child(StepPath(p, i), Kind(p.Steps[i]))+".history", history) {
				return
			}
		}
	}
}

// anchorFiles makes paths that are relative to the pipeline file relative to
// the working directory. A source's file is a glob, so there the folder is
// escaped; outputs and SQLite databases are plain paths.
func anchorFiles(p *Pipeline) {
	dir := Dir(p)
	for _, s := range Sources(p) {
		s.File = anchor(escapeGlob(dir), s.File)
		if s.SQL != nil {
			s.SQL.URL = anchorSQLite(dir, s.SQL.URL)
		}
	}
	for i, out := range p.Outputs {
		p.Outputs[i].File = anchor(dir, out.File)
		if p.Outputs[i].File != out.File && strings.Contains(dir, "{") {
			hidden.Edit[madeOutput](&p.Outputs[i]).folder = dir
		}
		if out.SQL != nil {
			out.SQL.URL = anchorSQLite(dir, out.SQL.URL)
		}
		if !IsSchemaText(out.Schema) {
			p.Outputs[i].Schema = anchor(dir, out.Schema)
		}
		if !IsSchemaText(out.KeySchema) {
			p.Outputs[i].KeySchema = anchor(dir, out.KeySchema)
		}
	}
	if p.Kafka != nil && p.Kafka.TLS != nil {
		for _, file := range []*string{&p.Kafka.TLS.CA, &p.Kafka.TLS.Cert, &p.Kafka.TLS.Key} {
			if !IsPEM(*file) {
				*file = anchor(dir, *file)
			}
		}
	}
}

func anchorSQLite(dir, address string) string {
	file, isSQLite := strings.CutPrefix(address, sqliteScheme)
	if !isSQLite || file == ":memory:" {
		return address
	}
	return sqliteScheme + anchor(dir, strings.TrimPrefix(file, "//"))
}

func anchor(dir, file string) string {
	if dir == "." || file == "" || file == standardStream || filepath.IsAbs(file) || strings.Contains(file, "://") {
		return file
	}
	return filepath.Join(dir, file)
}

// escapeGlob returns the pattern that matches only path. It uses classes of
// one character, since a backslash does not escape on Windows.
func escapeGlob(path string) string {
	pairs := []string{"*", "[*]", "?", "[?]", "[", "[[]"}
	if filepath.Separator != '\\' {
		pairs = append(pairs, `\`, `[\\]`)
	}
	return strings.NewReplacer(pairs...).Replace(path)
}

// absolute returns a form of file that is fit for comparing.
func absolute(file string) string {
	if abs, err := filepath.Abs(file); err == nil && file != standardStream {
		return abs
	}
	return file
}
