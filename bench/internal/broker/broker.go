// Package broker runs a private Kafka broker, and fills, watches and reads its topics.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/bench/internal/process"
)

// The port is clear of the one that the integration tests use.
const (
	Version = "4.1.2"
	Address = "127.0.0.1:" + port
	port    = "24092"

	fetchBytes = 2 << 20
)

// Broker is a running broker.
type Broker struct {
	Codec Codec // of all that is written to it

	home       string
	client     *kgo.Client
	admin      *kadm.Client
	partitions map[string]int // of each topic that Create has made
}

// Start keeps the broker's data in a new folder of dir. The working directory is that of this module.
func Start(ctx context.Context, dir string, codec Codec) (*Broker, error) {
	home, err := os.MkdirTemp(dir, "garnish-bench-kafka-")
	if err != nil {
		return nil, err
	}
	client, err := newClient(Codecs[codec], kgo.ProducerBatchMaxBytes(512<<10),
		kgo.MaxBufferedRecords(50_000), kgo.UnknownTopicRetries(-1))
	if err != nil {
		return nil, errors.Join(err, os.Remove(home))
	}
	b := &Broker{codec, home, client, kadm.NewClient(client), map[string]int{}}
	log.Print("starting a broker")
	if err := b.script(ctx, "start"); err != nil {
		return nil, errors.Join(err, b.Stop(ctx))
	}
	return b, nil
}

// Stop ends the broker and deletes its data, even if the context has ended.
func (b *Broker) Stop(ctx context.Context) error {
	b.client.Close()
	return b.script(context.WithoutCancel(ctx), "stop")
}

func (b *Broker) script(ctx context.Context, command string) error {
	cmd := exec.CommandContext(ctx, "../scripts/kafka.sh", command)
	cmd.Env = append(os.Environ(), "GARNISH_KAFKA="+b.home, "GARNISH_KAFKA_PORT="+port, "GARNISH_KAFKA_VERSION="+Version,
		"GARNISH_KAFKA_SECURE=", "GARNISH_KAFKA_JAVA=-Xms2g -Xmx2g -XX:+UseParallelGC -XX:+UseTransparentHugePages")
	_, err := process.Output(cmd)
	return err
}

func newClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat([]kgo.Opt{
		kgo.SeedBrokers(Address), kgo.MetadataMinAge(pollInterval), kgo.DisableClientMetrics(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes),
	}, options)...)
}

// Create makes topics with the cleanup policy, and waits until they can be used. No other call may overlap it.
func (b *Broker) Create(ctx context.Context, policy string, partitions int, topics ...string) error {
	created, err := b.admin.CreateTopics(ctx, int32(partitions), 1, map[string]*string{"cleanup.policy": &policy}, topics...)
	if err = errors.Join(err, created.Error()); err != nil {
		return fmt.Errorf("creating %v: %w", topics, err)
	}
	for _, topic := range topics {
		b.partitions[topic] = partitions
		// Listing offsets retries until each partition has a leader.
		if _, err := b.offsets(ctx, topic, uncommitted); err != nil {
			return err
		}
	}
	return nil
}

// Delete removes the topics whose names start with the prefix, which includes an engine's own.
func (b *Broker) Delete(ctx context.Context, prefix string) error {
	listed, err := b.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	topics := slices.DeleteFunc(listed.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	deleted, err := b.admin.DeleteTopics(ctx, topics...)
	return errors.Join(err, deleted.Error())
}

// Produce writes the keys and values, and waits until the broker has them.
func (b *Broker) Produce(ctx context.Context, topic string, messages iter.Seq2[[]byte, []byte]) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	acknowledged := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(fmt.Errorf("writing to %s: %w", topic, err))
		}
	}
	for key, value := range messages {
		if ctx.Err() != nil {
			break
		}
		b.client.Produce(ctx, &kgo.Record{Topic: topic, Key: key, Value: value}, acknowledged)
	}
	err := b.client.Flush(ctx)
	return cmp.Or(context.Cause(ctx), err)
}

// ProduceToEach writes one message to every partition.
func (b *Broker) ProduceToEach(ctx context.Context, topic string, key, value []byte) error {
	client, err := newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	var records []*kgo.Record
	for partition := range int32(b.partitions[topic]) {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Key: key, Value: value})
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}
