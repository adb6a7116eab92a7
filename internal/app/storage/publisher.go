package storage

import (
	"context"
	"fmt"

	"example.com/garnish/internal/app/cleanup"
	"example.com/garnish/internal/app/connectors"
	"example.com/garnish/internal/app/plan"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/run/kafka/journal"
	"example.com/garnish/internal/run/local"
)

// OpenPublisher sets s.Publisher, if the run needs one. The journal restores the
// store, so it comes before any change to that.
func (s *Storage) OpenPublisher(ctx context.Context, p *plan.Plan, outputs *connectors.Outputs, closers *cleanup.Stack) error {
	// A copy of a changelog may be behind it, so it stays one when the topics go.
	mirrors := s.Durable && journal.Mirrors(s.Store)
	switch {
	case outputs.Cluster == nil && !mirrors:
		return nil
	case p.Pipeline.Kafka == nil:
		return p.Problemf("outputs",
			"the state in %s was committed through Kafka; keep the kafka setting, or start afresh with another --state", s.Dir)
	case s.Durable && !mirrors && local.HasCheckpoint(s.Store):
		return p.Problemf("outputs",
			"the state in %s was made with no topic among the outputs, and Kafka has no copy of it; start afresh with another --state", s.Dir)
	case s.Durable:
		return s.openJournal(ctx, p, outputs.MaxRecordBytes, closers)
	}
	client, err := outputs.Cluster.NewClient(kafka.ProducerOptions(p.Pipeline.Kafka, outputs.MaxRecordBytes)...)
	if err != nil {
		return err
	}
	closers.Push(func() error { client.Close(); return nil })
	s.Publisher = local.PlainPublisher{Sender: journal.NewSender(client, kafka.Classify, p.Log)}
	return nil
}

func (s *Storage) openJournal(ctx context.Context, p *plan.Plan, limits map[string]int, closers *cleanup.Stack) error {
	known := journal.Mirrors(s.Store)
	settings := p.Pipeline.Kafka
	client, err := kafka.Options(settings)
	if err != nil {
		return err
	}
	id := journal.TopicSafe(settings.Group) + "-local"
	changelog := journal.Topic{Name: id + "-changelog", Partitions: 1, Replication: int16(settings.Replication)}
	j, err := journal.Open(ctx, journal.Config{
		Client: client, Producer: kafka.ProducerOptions(settings, limits), Limits: limits,
		ID: id, Changelog: changelog, CommitInterval: p.Pipeline.CommitInterval, Log: p.Log,
	}, s.Store)
	if err != nil {
		return err
	}
	closers.Push(func() error { j.Close(); return nil })
	if !known && local.HasCheckpoint(s.Store) {
		p.Log.Warn(fmt.Sprintf("resuming from the state in topic %s; to start afresh, set another kafka.group or use --reset", changelog.Name))
	}
	s.Publisher = local.JournalPublisher{Journal: j}
	return nil
}
