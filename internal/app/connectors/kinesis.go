package connectors

import (
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/custom"
	"example.com/garnish/internal/connect/kinesis"
	"example.com/garnish/internal/data/source"
)

// kinesisKind is a stream of Amazon Kinesis.
type kinesisKind struct{}

func (kinesisKind) reads(src *config.Source) bool { return src.Kinesis != nil }

func (kinesisKind) traits(*config.Source) Traits { return Traits{Kind: "kinesis", Log: true} }

func (kinesisKind) identity(src *config.Source, _ string) Identity {
	return Identity{Connector: "kinesis " + src.Kinesis.Stream}
}

func (kinesisKind) open(o *Opener, r request) (source.Source, error) {
	start, err := config.StartTime(&r.Source)
	if err != nil {
		return nil, err
	}
	stream, err := kinesis.New(*r.Kinesis, start)
	if err != nil {
		return nil, err
	}
	return o.adapt(r, custom.Connector{Name: "kinesis", Source: stream, Poll: kinesis.PollInterval}), nil
}
