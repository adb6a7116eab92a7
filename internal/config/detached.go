package config

import (
	"path/filepath"
	"regexp"
)

// placeSetting matches the settings that only say where records are.
var placeSetting = regexp.MustCompile(`^(kafka|s3)\.|\.(sql|http|redis|kinesis|s3)\.|^(inputs|tables|outputs)\..*\.with\.|\.history\.with\.|\.call\.(url|headers)|^(inputs|tables|outputs)\..*\.(file|topic|start|schema|subject)$|\.history\.(file|topic|start)$`)

// LoadDetached is Load for a pipeline that will reach no source and no output.
// Variables that say where those are need not be set.
func LoadDetached(path string) (*Pipeline, error) { return Loader{Detached: true}.Load(path) }

// ParseDetached is LoadDetached for the contents of the file at path. An input or
// table that names no source acts as a followed file, and an output needs no place.
func ParseDetached(data []byte, path string) (*Pipeline, error) {
	return Loader{Detached: true}.Parse(data, path)
}

// excuses reports whether the setting at path may keep variables that are not set.
func (d *decoder) excuses(path string) bool {
	if !d.detached || !placeSetting.MatchString(path) {
		return false
	}
	d.faulty[path] = true // its text is no real value, so nothing is said of it
	return true
}

func fillPlaces(p *Pipeline) {
	fill := func(name string, s *Source) {
		if given(s, sourceKinds...) == nil {
			s.File, s.Follow = name, true
		}
	}
	for i := range p.Inputs {
		fill(child("inputs", p.Inputs[i].Name), &p.Inputs[i].Source)
	}
	for i := range p.Tables {
		fill(child("tables", p.Tables[i].Name), &p.Tables[i].Source)
	}
	for _, history := range Histories(p) {
		if given(history, sourceKinds...) == nil {
			history.File = "history"
		}
	}
	for i := range p.Outputs {
		if out := &p.Outputs[i]; given(out, outputKinds...) == nil {
			out.File = child("outputs", out.Name)
		}
	}
}

// Redirect returns a source that reads a file once in place of what s reads, and
// treats its records in the same way. The file's extension tells its format.
func Redirect(s Source, file string) Source {
	if formatOf(&Source{File: file}) != "" || needsRegistry(s.Format) || s.File == "" && s.Format == "json" {
		s.Format = ""
	} else {
		s.Format = formatOf(&s)
	}
	s.File = file
	s.Follow = false
	s.Topic = ""
	s.TopicPattern = ""
	s.Start = ""
	s.S3 = nil
	s.Kinesis = nil
	s.SQL = nil
	s.HTTP = nil
	s.Redis = nil
	s.Use = ""
	s.With = nil
	return s
}

// Beside returns the pattern for a file that is named relative to another.
func Beside(path, file string) string { return anchor(escapeGlob(filepath.Dir(path)), file) }
