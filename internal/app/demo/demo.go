// Package demo is a small shop for a pipeline to work on: a broker in this
// process, a stream of orders, customers whose rows come late, and rules that
// someone keeps editing.
package demo

import (
	"bytes"
	"context"
	_ "embed" // for the pipeline and its files
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	partitions = 2
	// segmentBytes is small because the broker frees only whole segments.
	segmentBytes = "262144"
)

var (
	//go:embed pipeline.yaml
	pipeline []byte
	//go:embed products.csv
	products []byte
)

// Shop is everything around the pipeline.
type Shop struct {
	dir    string
	broker *kfake.Cluster
	client *kgo.Client
}

// Open starts the broker on loopback, and writes the pipeline to a temporary folder.
func Open(ctx context.Context) (*Shop, error) {
	s := new(Shop)
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Shop) open(ctx context.Context) (err error) {
	s.dir, err = os.MkdirTemp("", "garnish-demo-")
	if err != nil {
		return err
	}
	s.broker, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.BrokerConfigs(map[string]string{"log.segment.bytes": segmentBytes}),
		kfake.SeedTopics(partitions, ordersTopic, customersTopic, "enriched", "unmatched"))
	if err != nil {
		return err
	}
	s.client, err = kgo.NewClient(kgo.SeedBrokers(s.Broker()))
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(s.Pipeline(), bytes.Replace(pipeline, []byte("BROKER"), []byte(s.Broker()), 1), 0o666),
		os.WriteFile(filepath.Join(s.dir, "products.csv"), products, 0o666),
		s.writeRules(firstRules),
		s.client.ProduceSync(ctx, regularCustomers()...).FirstErr(),
	)
}

// Pipeline returns the path of the pipeline file.
func (s *Shop) Pipeline() string { return filepath.Join(s.dir, "pipeline.yaml") }

// Broker returns the broker's address.
func (s *Shop) Broker() string { return s.broker.ListenAddrs()[0] }

// Run keeps the shop busy until ctx ends, which is no error.
func (s *Shop) Run(ctx context.Context, log *slog.Logger) error {
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return s.trade(running) })
	group.Go(func() error { return s.editRules(running, log) })
	group.Go(func() error { return s.trimTopics(running) })
	err := group.Wait()
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// Close stops the broker and removes the folder, with the pipeline's state.
func (s *Shop) Close() error {
	if s.client != nil {
		s.client.Close()
	}
	if s.broker != nil {
		s.broker.Close()
	}
	return os.RemoveAll(s.dir)
}
