package launch

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/history"
)

// openHistories reads nothing: a history is read only by a task that lacks it.
func (j *Job) openHistories() (*history.Loader, error) {
	loader := &history.Loader{
		Sources: map[string]source.Source{}, Judge: j.plan.Names.JudgeHistory,
		Workers: j.options.Workers, ChunkBytes: j.options.ChunkBytes,
		Retry: j.retry, Log: j.plan.Log, Loaded: func() { j.recorder.AwaitHistory(false) },
	}
	opener := j.newOpener()
	for i, settings := range config.Histories(j.plan.Pipeline) {
		link := &j.plan.Chain.Links[i]
		src, err := opener.History(link.Name, settings)
		if err != nil {
			path := config.StepPath(j.plan.Pipeline, i) + "." + config.Kind(j.plan.Pipeline.Steps[i])
			return nil, j.plan.Problemf(path+".history", "%v", err)
		}
		loader.Sources[link.ID] = src
		if j.trial {
			loader.Sources[link.ID] = &firstEvents{Source: src, left: eventsSampled}
		}
	}
	return loader, nil
}
