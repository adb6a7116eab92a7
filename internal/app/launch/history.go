package launch

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/run/history"
)

// openHistories reads nothing: a history is read only by a task that lacks it.
func (e *Engine) openHistories() (*history.Loader, error) {
	loader := &history.Loader{
		Sources: map[string]source.Source{}, Judge: e.judgeHistory,
		Workers: e.options.Workers, ChunkBytes: e.options.ChunkBytes,
		Retry: e.retry, Log: e.options.Log, Loaded: func() { e.awaitsHistory.Store(false) },
	}
	topics := &topicSources{engine: e}
	for i, settings := range config.Histories(e.pipeline) {
		link := &e.chain.Links[i]
		var src source.Source
		var err error
		switch {
		case config.ReadsTopics(settings):
			src, err = topics.once(*settings)
		case settings.File != "":
			src = e.openFile(*settings, false)
		default:
			src, err = e.openRemote("history of "+link.Name, *settings, nil, false)
		}
		if err != nil {
			return nil, config.Problems{config.Problemf(e.pipeline, stepPath(i)+".features.history", "%v", err)}
		}
		loader.Sources[link.ID] = src
		if e.trial {
			loader.Sources[link.ID] = &firstEvents{Source: src, left: eventsSampled}
		}
	}
	return loader, nil
}
