package launch

import (
	"strings"

	"example.com/garnish/internal/config"
)

// WarnOfAbsentFiles looks for the files that a run would need, and opens none.
// It is no error that one is absent: a pipeline may be checked away from its data.
func (e *Engine) WarnOfAbsentFiles() {
	for path, src := range config.Sources(e.pipeline) {
		stored := onDisk(*src)
		if stored.File == "" || stored.Follow {
			continue
		}
		if _, err := e.openFile(stored, false).Paths(); err != nil {
			problem := config.Problemf(e.pipeline, path+".file", "%v; correct the path, or put the file there before the run", err)
			e.options.Log.Warn(problem.Error())
		}
	}
}

// onDisk returns src, or for a query on a SQLite database, that file as a source.
func onDisk(src config.Source) config.Source {
	if src.SQL != nil {
		if database, ok := strings.CutPrefix(src.SQL.URL, "sqlite:"); ok {
			return config.Source{File: database}
		}
	}
	return src
}
