package launch

import (
	"context"
	"fmt"
	"slices"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
)

func (e *Engine) piped() bool {
	return slices.ContainsFunc(e.pipeline.Inputs, func(in config.Input) bool { return in.File == standardStream })
}

// offsetReporter returns a local.Config.Committed.
func (e *Engine) offsetReporter(s *storage) (func([]local.Offset), error) {
	if !slices.ContainsFunc(e.pipeline.Inputs, func(in config.Input) bool { return config.ReadsTopics(&in.Source) }) {
		if !e.options.ReplayFrom.IsZero() {
			return nil, config.Problems{config.Problemf(e.pipeline, "inputs", "--replay-from applies to topics, and no input is one; --reset INPUT reads an input from its start")}
		}
		return nil, nil
	}
	topics := &topicSources{engine: e}
	if err := topics.connect(); err != nil || !s.durable {
		return nil, err
	}
	reporter := local.NewOffsetReporter(topics.cluster.Admin, e.pipeline.Kafka.Group, e.options.Log)
	e.onClose(reporter.Close)
	return reporter.Report, nil
}

// openPublisher sets s.publisher, if the run needs one. The journal restores the
// store, so it comes before any change to that.
func (e *Engine) openPublisher(ctx context.Context, s *storage) (err error) {
	s.topics, err = e.openTopicOutputs(ctx)
	if err != nil {
		return err
	}
	// A copy of a changelog may be behind it, so it stays one when the topics go.
	mirrors := s.durable && journal.Mirrors(s.store)
	switch {
	case e.trial, len(s.topics.limits) == 0 && !mirrors:
		return nil
	case e.pipeline.Kafka == nil:
		return config.Problems{config.Problemf(e.pipeline, "outputs",
			"the state in %s was committed through Kafka; keep the kafka setting, or start afresh with another --state", s.dir)}
	case s.durable && !mirrors && local.HasCheckpoint(s.store):
		return config.Problems{config.Problemf(e.pipeline, "outputs",
			"the state in %s was made with no topic among the outputs, and Kafka has no copy of it; start afresh with another --state", s.dir)}
	case s.durable:
		return e.openJournal(ctx, s, mirrors)
	}
	client, err := s.topics.cluster.NewClient(kafka.ProducerOptions(e.pipeline.Kafka, s.topics.limits)...)
	if err != nil {
		return err
	}
	e.onClose(func() error { client.Close(); return nil })
	s.publisher = local.PlainPublisher{Sender: journal.NewSender(client, kafka.Classify, e.options.Log)}
	return nil
}

func (e *Engine) openJournal(ctx context.Context, s *storage, known bool) error {
	settings := e.pipeline.Kafka
	client, err := kafka.Options(settings)
	if err != nil {
		return err
	}
	id := journal.TopicSafe(settings.Group) + "-local"
	changelog := journal.Topic{Name: id + "-changelog", Partitions: 1, Replication: int16(settings.Replication)}
	j, err := journal.Open(ctx, journal.Config{
		Client: client, Producer: kafka.ProducerOptions(settings, s.topics.limits), Limits: s.topics.limits,
		ID: id, Changelog: changelog, CommitInterval: e.pipeline.CommitInterval, Log: e.options.Log,
	}, s.store)
	if err != nil {
		return err
	}
	e.onClose(func() error { j.Close(); return nil })
	if !known && local.HasCheckpoint(s.store) {
		e.options.Log.Warn(fmt.Sprintf("resuming from the state in topic %s; to start afresh, set another kafka.group or use --reset", changelog.Name))
	}
	s.publisher = local.JournalPublisher{Journal: j}
	return nil
}
