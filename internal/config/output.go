package config

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/garnish/internal/data/expr"
)

var (
	outputKinds  = []string{"file", "topic", "sql", "http", "redis", "use"}
	fileSettings = []string{"roll"}
)

// WritesLocally reports whether an output is a file of this machine, or its standard output.
func WritesLocally(out *Output) bool { return out.File != "" && !urlScheme.MatchString(out.File) }

func (c *checker) outputs() {
	for i := range c.p.Outputs {
		out := &c.p.Outputs[i]
		c.output(child("outputs", out.Name), out)
	}
	c.overlaps()
	if c.p.OnError != "" {
		out := c.useOutput("on_error", c.p.OnError)
		if out != nil && out.Format != "jsonl" && out.Format != "json" && !c.isFaulty(child("outputs", out.Name)+".format") {
			c.reportf("on_error", "on_error needs a jsonl output, and %q is %s", out.Name, out.Format)
		}
	}
	c.defaultOutput()
}

func (c *checker) output(at string, out *Output) {
	if slices.Contains(missActions, out.Name) {
		c.reportf(at, "an output cannot be named %q, which has its own meaning in on_miss", out.Name)
	}
	c.s3File(at, out.File, out.S3)
	kinds := given(out, outputKinds...)
	if len(kinds) > 1 {
		c.reportf(child(at, kinds[1]), "output %q has both %s and %s; keep one", out.Name, kinds[0], kinds[1])
		out.Format = "jsonl"
		return
	}
	if len(kinds) == 1 && kinds[0] != "file" {
		c.refuse(at, out, "applies only to a file", fileSettings...)
	}
	if out.Use != "" || c.isFaulty(at+".use") {
		c.customOutput(at, out)
		return
	}
	c.refuse(at, out, "needs use, the sink that takes these settings", "with")
	isFaulty := func(kind string) bool { return c.isFaulty(child(at, kind)) }
	switch {
	case out.Topic != "":
		c.topicOutput(at, out)
		c.refuse(at, out, "applies only to CSV files", "formulas")
	case out.SQL != nil:
		c.sqlOutput(at, out)
	case out.HTTP != nil:
		c.httpOutput(at, out)
	case out.Redis != nil:
		c.redisOutput(at, out)
	case !slices.ContainsFunc(outputKinds[1:], isFaulty):
		c.fileOutput(at, out)
	}
}

// takesJSON checks an output of a kind that has one way of writing events.
func (c *checker) takesJSON(at string, out *Output, kind string) {
	why := "does not apply to " + kind
	c.refuse(at, out, why, "key_format", "key_schema", "schema", "subject", "formulas")
	if out.Format != "jsonl" {
		c.refuse(at, out, why, "format")
	}
	out.Format = "jsonl"
}

// deleteWhen checks the condition on which an output deletes.
func (c *checker) deleteWhen(at string, out *Output) {
	if tables, _ := expr.Check(out.DeleteWhen); len(tables) > 0 { // a wrong expression has been reported
		c.reportf(at+".delete_when", "an output cannot look up table %q; do that in a step, as in set: {_deleted: ...}", tables[0])
	}
}

// readerOf says what reads file, judging by names alone, or returns "".
func (c *checker) readerOf(file string) string {
	if file == standardStream {
		return ""
	}
	file = absolute(file)
	if Path(c.p) != "" && file == absolute(Path(c.p)) {
		return "the pipeline file"
	}
	for at, s := range Sources(c.p) {
		if reads(s, file) {
			return "read by " + at
		}
	}
	return ""
}

func reads(s *Source, absoluteFile string) bool {
	if s.SQL != nil {
		file, ok := strings.CutPrefix(s.SQL.URL, sqliteScheme)
		return ok && absolute(file) == absoluteFile
	}
	pattern := filepath.Clean(s.File)
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(escapeGlob(absolute(".")), pattern)
	}
	matched, err := filepath.Match(pattern, absoluteFile)
	return matched && err == nil
}

// useOutput notes that the setting at path sends events to an output, and
// returns it, or reports that there is none. The setting also accepts others.
func (c *checker) useOutput(path, name string, others ...string) *Output {
	names := slices.Clone(others)
	for i, out := range c.p.Outputs {
		if out.Name == name {
			c.usedOutputs[name] = true
			return &c.p.Outputs[i]
		}
		names = append(names, out.Name)
	}
	c.usesUnknownOutput = true
	if !c.isFaulty("outputs") {
		c.reportf(path, "there is no output %q%s", name, Suggest(name, names))
	}
	return nil
}
