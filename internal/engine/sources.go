package engine

import (
	"context"
	"errors"
	"slices"

	"example.com/garnish/internal/connect/file"
	"example.com/garnish/internal/connect/http"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/connect/sql"
	"example.com/garnish/internal/event"
	"example.com/garnish/internal/format/registry"
	"example.com/garnish/internal/runner/local"
	"example.com/garnish/internal/source"
	"example.com/garnish/internal/spec"
)

const standardStream = "-"

// remote is a source at the other end of a connection.
type remote interface {
	source.Source
	source.Fetcher
}

// openRemote takes the key of a table that is asked on demand, or nil.
func (e *Engine) openRemote(name string, src spec.Source, key []string, whole bool) (remote, error) {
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

func (e *Engine) openFile(src spec.Source, whole bool) *file.Source {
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
		if t.codec, err = registry.NewDecoder(cfg.Registry, t.engine.retry, log); err != nil {
			return err
		}
	}
	if t.cluster, err = kafka.Connect(cfg, log); err == nil {
		t.engine.onClose(t.cluster.Close)
		t.engine.monitor.showCluster(t.cluster)
	}
	return err
}

// whole returns all partitions of a topic as one source.
func (t *topicSources) whole(src spec.Source) (source.Source, error) {
	err := t.connect()
	return kafka.Topic{Cluster: t.cluster, Source: src, Codec: t.codec}, err
}

// partitioned returns a topic as the local runner reads it.
func (t *topicSources) partitioned(src spec.Source) (*local.Topic, error) {
	start, err := spec.StartTime(&src)
	if err = errors.Join(err, t.connect()); err != nil {
		return nil, err
	}
	src.Start = "" // the runner locates the start, and reads later partitions whole
	return &local.Topic{
		Name: src.Topic, Start: start, ByTimestamp: byTimestamp(&src),
		Partitions: func(ctx context.Context) (int, error) {
			topic, err := t.cluster.Describe(ctx, src.Topic)
			return topic.Partitions, err
		},
		Locate: func(ctx context.Context, at event.Time) ([]source.Position, error) {
			return t.cluster.Locate(ctx, src.Topic, at)
		},
		Source: func(number int32) source.Source {
			return kafka.Partition{Cluster: t.cluster, Source: src, Number: number, Codec: t.codec, Whole: t.engine.options.UntilEnd}
		},
	}, nil
}

// byTimestamp reports whether the time of a topic's event is its record's timestamp.
func byTimestamp(src *spec.Source) bool {
	return src.Time == "" && !slices.ContainsFunc(src.Set, func(a spec.Assignment) bool { return a.Field == "_time" })
}

func (e *Engine) openInputs() ([]local.Input, error) {
	inputs, topics := make([]local.Input, len(e.inputs)), &topicSources{engine: e}
	for i, settings := range e.pipeline.Inputs {
		piped := settings.File == standardStream
		in := local.Input{Partition: e.inputs[i], Bounded: e.options.UntilEnd && !piped, Unrepeatable: piped, Remote: settings.SQL != nil || settings.HTTP != nil}
		in.Retry = e.retry
		in.Identity = e.definition(&spec.Table{Source: settings.Source})
		var err error
		switch {
		case in.Remote:
			in.Source, err = e.openRemote("input "+settings.Name, settings.Source, nil, false)
		case settings.Topic == "":
			in.Source = e.openFile(settings.Source, false)
		case e.trial:
			in.Source, err = topics.whole(settings.Source)
		default:
			in.Topic, err = topics.partitioned(settings.Source)
		}
		if err != nil {
			return nil, spec.Problems{spec.Problemf(e.pipeline, "inputs."+settings.Name, "%v", err)}
		}
		if inputs[i] = in; e.trial {
			inputs[i] = sampled(in)
		}
	}
	return inputs, nil
}
