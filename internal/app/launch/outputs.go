package launch

import (
	"io/fs"
	"os"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/run/local"
	"example.com/garnish/internal/task"
)

// outputs takes the encoders that openTopicOutputs made.
func (e *Engine) outputs(topics []task.Encoder) []local.Output {
	outputs := make([]local.Output, len(e.pipeline.Outputs))
	for i, o := range e.pipeline.Outputs {
		outputs[i] = local.Output{Name: o.Name, File: file.Target{Path: o.File, Array: o.Format == "json"}, Identity: e.identityOfPath(o.File), Encoder: topics[i]}
		if o.File == standardStream { // as every output of a trial is
			outputs[i].Stream = e.options.Stdout
		} else {
			outputs[i].Topic = o.Topic
		}
	}
	return outputs
}

// checkOutputs finds outputs that would overwrite something that the run needs,
// under whatever name: links and redirections count.
func (e *Engine) checkOutputs() error {
	var problems config.Problems
	for i, o := range e.pipeline.Outputs {
		if o.Topic != "" {
			continue
		}
		victim := e.readerOf(o.File)
		if victim == "" && !e.live && o.File != standardStream {
			victim = e.WouldOverwrite(file.Target{Path: o.File}.Partial())
		}
		for _, earlier := range e.pipeline.Outputs[:i] {
			if earlier.Topic == "" && (o.File != standardStream || earlier.File != standardStream) && e.sameOutput(o.File, earlier.File) {
				victim = "output " + earlier.Name
			}
		}
		if victim != "" {
			problems = append(problems, config.Problemf(e.pipeline, "outputs."+o.Name+".file",
				"output %s would overwrite %s; write it to another file", o.Name, victim))
		}
	}
	if problems != nil {
		return problems
	}
	return nil
}

// WouldOverwrite names what would be lost if path were written to, or returns "".
func (e *Engine) WouldOverwrite(path string) string {
	for _, o := range e.pipeline.Outputs {
		if o.Topic == "" && e.sameOutput(path, o.File) {
			return "output " + o.Name
		}
	}
	return e.readerOf(path)
}

// sameOutput reports whether writing to both paths would mix their content.
func (e *Engine) sameOutput(a, b string) bool {
	if a != standardStream && b != standardStream {
		return !isDevice(a) && file.SameFile(a, b)
	}
	stdout, _ := e.options.Stdout.(*os.File)
	return a == b || os.SameFile(regularFile(a, stdout), regularFile(b, stdout))
}

func (e *Engine) readerOf(path string) string {
	if isDevice(path) {
		return ""
	}
	if e.covers(config.Source{File: config.Path(e.pipeline)}, path) {
		return "the pipeline file"
	}
	for _, in := range e.pipeline.Inputs {
		if e.covers(in.Source, path) {
			return "input " + in.Name
		}
	}
	for _, t := range e.pipeline.Tables {
		if e.covers(t.Source, path) {
			return "table " + t.Name
		}
	}
	for i, history := range config.Histories(e.pipeline) {
		if e.covers(*history, path) {
			return "the history of " + e.chain.Links[i].Name
		}
	}
	return ""
}

func (e *Engine) covers(src config.Source, path string) bool {
	src = onDisk(src)
	if src.File == "" {
		return false
	}
	if path != standardStream && src.File != standardStream {
		return e.openFile(src, false).Covers(path)
	}
	stdin, _ := e.options.Stdin.(*os.File)
	stdout, _ := e.options.Stdout.(*os.File)
	written := regularFile(path, stdout)
	read := []string{src.File}
	if src.File != standardStream {
		read, _ = e.openFile(src, false).Paths() // a source that is not there cannot be overwritten
	}
	for _, candidate := range read {
		if info := regularFile(candidate, stdin); written != nil && info != nil && os.SameFile(written, info) {
			return true
		}
	}
	return false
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
