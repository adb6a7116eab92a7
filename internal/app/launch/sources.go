package launch

import (
	"context"
	"errors"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/connect/http"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/connect/sql"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/format/registry"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
)

const standardStream = "-"

// remote is a source at the other end of a connection.
type remote interface {
	source.Source
	source.Fetcher
}

// openRemote takes the key of a table that is asked on demand, or nil.
func (e *Engine) openRemote(name string, src config.Source, key []string, whole bool) (remote, error) {
	if src.SQL != nil {
		database, err := sql.New(name, *src.SQL, key)
		if err == nil {
			e.onClose(database.Close)
		}
		return database, err
	}
	server, err := http.New(name, src, key, whole)
	if err == nil {
		e.onClose(server.Close)
	}
	return server, err
}

func (e *Engine) openFile(src config.Source, whole bool) *file.Source {
	src.Follow = src.Follow && e.live
	return file.NewSource(src, file.Options{Whole: whole, Once: e.stateDir() == "", Stdin: e.options.Stdin})
}

// topicSources makes sources that share a connection and a cache of schemas.
type topicSources struct {
	engine  *Engine
	cluster *kafka.Cluster // nil until it is needed
	codec   kafka.Codec
}

func (t *topicSources) connect() (err error) {
	if t.cluster != nil {
		return nil
	}
	cfg, log := t.engine.pipeline.Kafka, t.engine.options.Log
	if cfg.Registry != nil {
		t.codec, err = registry.NewDecoder(cfg.Registry, t.engine.retry, log)
		if err != nil {
			return err
		}
	}
	t.cluster, err = kafka.Connect(cfg, log)
	if err == nil {
		t.engine.onClose(t.cluster.Close)
		t.engine.monitor.showCluster(t.cluster)
	}
	return err
}

// selection keeps a pattern away from the topics that the pipeline writes, and from internal ones.
func (e *Engine) selection(src *config.Source) kafka.Selection {
	return kafka.NewSelection(src, func(topic string, exists func(string) bool) bool {
		written := slices.ContainsFunc(e.pipeline.Outputs, func(o config.Output) bool { return o.Topic == topic })
		return written || journal.IsInternal(e.pipeline.Kafka.Group, topic, exists)
	})
}

// whole returns all partitions of a topic as one source.
func (t *topicSources) whole(src config.Source) (source.Source, error) {
	err := t.connect()
	return kafka.Topic{Cluster: t.cluster, Source: src, Codec: t.codec}, err
}

// once returns all of a source's topics, to be read once from their start.
func (t *topicSources) once(src config.Source) (kafka.Topics, error) {
	err := t.connect()
	return kafka.Topics{Cluster: t.cluster, Selection: t.engine.selection(&src), Source: src, Codec: t.codec}, err
}

// sample is once for an input, whose topics may be still to come.
func (t *topicSources) sample(src config.Source) (source.Source, error) {
	topics, err := t.once(src)
	topics.Optional = true
	return topics, err
}

// partitioned returns a source's topics as the local runner reads them.
func (t *topicSources) partitioned(src config.Source) (*local.Topics, error) {
	start, err := config.StartTime(&src)
	if err = errors.Join(err, t.connect()); err != nil {
		return nil, err
	}
	src.Start = "" // the runner locates the start, and reads later partitions whole
	selection := t.engine.selection(&src)
	return &local.Topics{
		Selection: selection, Start: start, ByTimestamp: byTimestamp(&src), Locate: t.cluster.Locate,
		List: func(ctx context.Context) ([]kafka.Metadata, error) { return t.cluster.Select(ctx, selection) },
		Source: func(topic string, number int32) source.Source {
			partition := kafka.Partition{Cluster: t.cluster, Source: config.OneTopic(src, topic), Number: number, Codec: t.codec, Whole: t.engine.options.UntilEnd}
			if selection.IsPattern() {
				return kafka.Transient{Partition: partition}
			}
			return partition
		},
	}, nil
}

// byTimestamp reports whether the time of a topic's event is its record's timestamp.
func byTimestamp(src *config.Source) bool {
	return src.Time == "" && !slices.ContainsFunc(src.Set, func(a config.Assignment) bool { return a.Field == "_time" })
}

func (e *Engine) openInputs() ([]local.Input, error) {
	inputs := make([]local.Input, len(e.inputs))
	topics := &topicSources{engine: e}
	for i, settings := range e.pipeline.Inputs {
		piped := settings.File == standardStream
		in := local.Input{Partition: e.inputs[i], Bounded: e.options.UntilEnd && !piped, Unrepeatable: piped, Remote: settings.SQL != nil || settings.HTTP != nil}
		in.Retry = e.retry
		in.Identity = e.definition(&config.Table{Source: settings.Source})
		var err error
		switch {
		case in.Remote:
			in.Source, err = e.openRemote("input "+settings.Name, settings.Source, nil, false)
		case !config.ReadsTopics(&settings.Source):
			in.Source = e.openFile(settings.Source, false)
		case e.trial:
			in.Source, err = topics.sample(settings.Source)
		default:
			in.Topics, err = topics.partitioned(settings.Source)
		}
		if err != nil {
			return nil, config.Problems{config.Problemf(e.pipeline, "inputs."+settings.Name, "%v", err)}
		}
		inputs[i] = in
		if e.trial {
			inputs[i] = sampled(in)
		}
	}
	return inputs, nil
}
