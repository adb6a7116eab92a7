package plan

import (
	"io"
	"io/fs"
	"os"
	"slices"

	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
)

const standardStream = connectors.StandardStream

// Clashes finds writes that would destroy something that a run needs, under
// whatever name: links and redirections count.
type Clashes struct {
	plan          *Plan
	stdin, stdout *os.File // nil if the stream is no file
}

// Clashes takes what the run has for its standard streams.
func (p *Plan) Clashes(stdin io.Reader, stdout io.Writer) Clashes {
	c := Clashes{plan: p}
	c.stdin, _ = stdin.(*os.File)
	c.stdout, _ = stdout.(*os.File)
	return c
}

// Check returns config.Problems for the outputs that would overwrite something.
func (c Clashes) Check() error {
	var problems config.Problems
	for i, o := range c.plan.Pipeline.Outputs {
		if victim := c.victimOf(i); victim != "" {
			problems = append(problems, config.Problemf(c.plan.Pipeline, "outputs."+o.Name+".file",
				"output %s would overwrite %s; write it to another file", o.Name, victim))
		}
	}
	if problems != nil {
		return problems
	}
	return nil
}

func (c Clashes) victimOf(output int) string {
	outputs := c.plan.Pipeline.Outputs
	path := pathOf(&outputs[output])
	if path == "" {
		return ""
	}
	for _, earlier := range slices.Backward(outputs[:output]) {
		other := pathOf(&earlier)
		shareStdout := path == standardStream && other == standardStream
		if other != "" && !shareStdout && c.sameOutput(path, other) {
			return "output " + earlier.Name
		}
	}
	victim := c.readerOf(path)
	if victim == "" && !c.plan.Live && path != standardStream {
		return c.WouldOverwrite(file.Target{Path: path}.Partial())
	}
	return victim
}

func pathOf(o *config.Output) string { return connectors.TraitsOfOutput(o).Path }

// WouldOverwrite names what would be lost if path were written to, or returns "".
func (c Clashes) WouldOverwrite(path string) string {
	for _, o := range c.plan.Pipeline.Outputs {
		other := pathOf(&o)
		if other != "" && c.sameOutput(path, other) {
			return "output " + o.Name
		}
	}
	return c.readerOf(path)
}

// sameOutput reports whether writing to both paths would mix their content.
func (c Clashes) sameOutput(a, b string) bool {
	if a != standardStream && b != standardStream {
		return !isDevice(a) && file.SameFile(a, b)
	}
	return a == b || os.SameFile(regularFile(a, c.stdout), regularFile(b, c.stdout))
}

func (c Clashes) readerOf(path string) string {
	if isDevice(path) {
		return ""
	}
	if c.covers(config.Source{File: config.Path(c.plan.Pipeline)}, path) {
		return "the pipeline file"
	}
	for _, in := range c.plan.Pipeline.Inputs {
		if c.covers(in.Source, path) {
			return "input " + in.Name
		}
	}
	for _, t := range c.plan.Pipeline.Tables {
		if c.covers(t.Source, path) {
			return "table " + t.Name
		}
	}
	for i, history := range config.Histories(c.plan.Pipeline) {
		if c.covers(*history, path) {
			return "the history of " + c.plan.Chain.Links[i].Name
		}
	}
	return ""
}

func (c Clashes) covers(src config.Source, path string) bool {
	files := connectors.OnDisk(c.plan.Pipeline, src)
	readsStdin := connectors.TraitsOf(&src).Files == standardStream
	read := []string{standardStream}
	switch {
	case files == nil:
		return false
	case readsStdin:
	case path != standardStream:
		return files.Covers(path)
	default:
		read, _ = files.Paths() // a source that is not there cannot be overwritten
	}
	written := regularFile(path, c.stdout)
	return slices.ContainsFunc(read, func(candidate string) bool { return os.SameFile(written, regularFile(candidate, c.stdin)) })
}

// regularFile describes the file at path, or behind a standard stream. It
// returns nil for anything else.
func regularFile(path string, standard *os.File) fs.FileInfo {
	var info fs.FileInfo
	if path != standardStream {
		info, _ = os.Stat(path)
	} else if standard != nil {
		info, _ = standard.Stat()
	}
	if info == nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}

func isDevice(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeDevice != 0
}
