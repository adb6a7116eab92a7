package kafka

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
)

// Cluster answers questions about topics, and makes clients. It is safe for
// concurrent use. Its errors have been through Classify.
type Cluster struct {
	Config *config.Kafka
	// Client is shared, so it must not fetch, produce or join a group.
	Client *kgo.Client
	Admin  *kadm.Client

	options []kgo.Opt
	log     *slog.Logger
}

// Connect checks the settings. Brokers are contacted when they are first needed.
func Connect(cfg *config.Kafka, log *slog.Logger) (*Cluster, error) {
	options, err := Options(cfg)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Config: cfg, options: options, log: log}
	// Callers retry outages themselves, and say so.
	c.Client, err = c.NewClient(kgo.RequestRetries(2))
	if err != nil {
		return nil, err
	}
	c.Admin = kadm.NewClient(c.Client)
	return c, nil
}

// NewClient returns another client of the cluster, for the caller to close.
func (c *Cluster) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.options, options)...)
}

// Close closes the shared client.
func (c *Cluster) Close() error {
	c.Client.Close()
	return nil
}

// Metadata is a topic as it stands.
type Metadata struct {
	Name       string
	ID         string // differs once the topic has been deleted and made again
	Partitions int

	id      [16]byte
	leaders []int32 // by partition; negative while there is none
	epochs  []int32 // of those leaders
}

// NoTopicID is the ID of every topic on a broker before Kafka 2.8. An upgrade
// gives each its own.
const NoTopicID = "AAAAAAAAAAAAAAAAAAAAAA"

// mayBe reports whether this can be the topic that had an ID.
func (m Metadata) mayBe(id string) bool { return id == m.ID || id == NoTopicID || m.ID == NoTopicID }

// numbers returns those of all the topic's partitions.
func (m Metadata) numbers() []int32 {
	numbers := make([]int32, m.Partitions)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// A new topic takes a moment to be known to every broker, and one that is going
// down hangs up as if a login were missing. So neither answer is believed at once.
const (
	missingTries = 4
	missingPause = 150 * time.Millisecond
)

// Describe asks for a topic's metadata. It never creates the topic.
func (c *Cluster) Describe(ctx context.Context, topic string) (Metadata, error) {
	for try := 1; ; try++ {
		metadata, err := c.describe(ctx, topic)
		loginMissing := c.Config.SASL == nil && hungUpForLogin(err)
		if loginMissing && try == missingTries {
			return metadata, finalf("the brokers at %s hang up on every request, as they do if they need a login; set kafka.sasl", c.address())
		}
		if !errors.Is(err, ErrNoTopic) && !loginMissing || try == missingTries {
			return metadata, err
		}
		if !wait.For(ctx, missingPause) {
			return metadata, ctx.Err()
		}
	}
}

func (c *Cluster) describe(ctx context.Context, topic string) (Metadata, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, c.Client)
	if err == nil && len(response.Topics) != 1 {
		err = errors.New("the broker's answer leaves the topic out")
	} else if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return Metadata{}, finalf("topic %s %w at %s; create it, or check its name", topic, ErrNoTopic, c.address())
	} else if err != nil {
		return Metadata{}, c.failure(topic, err)
	}
	return metadataOf(topic, &response.Topics[0]), nil
}

func metadataOf(name string, t *kmsg.MetadataResponseTopic) Metadata {
	m := Metadata{Name: name, ID: base64.RawURLEncoding.EncodeToString(t.TopicID[:]), Partitions: len(t.Partitions), id: t.TopicID}
	m.leaders = slices.Repeat([]int32{-1}, m.Partitions)
	m.epochs = slices.Repeat([]int32{noEpoch}, m.Partitions)
	for _, p := range t.Partitions {
		if p.Partition >= 0 && int(p.Partition) < m.Partitions {
			m.leaders[p.Partition], m.epochs[p.Partition] = p.Leader, p.LeaderEpoch
		}
	}
	return m
}

func (c *Cluster) address() string { return strings.Join(c.Config.Brokers, ",") }

func (c *Cluster) failure(topic string, err error) error {
	return fmt.Errorf("topic %s at %s: %w", topic, c.address(), Classify(err))
}

// partitionFailure is failure for a request about partitions that were there a moment ago.
func (c *Cluster) partitionFailure(topic string, err error) error {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		err = classifyPartition(refusal.Code)
	}
	return c.failure(topic, err)
}

// What a request for offsets takes in place of a time.
const (
	latest   = -1
	earliest = -2
)

// HighWatermarks returns where each partition ends, open transactions included.
func (c *Cluster) HighWatermarks(ctx context.Context, topic Metadata) ([]int64, error) {
	return c.offsets(ctx, topic.Name, topic.numbers(), latest, readUncommitted)
}

// LogStarts returns the first offset that each partition still has.
func (c *Cluster) LogStarts(ctx context.Context, topic Metadata) ([]int64, error) {
	return c.offsets(ctx, topic.Name, topic.numbers(), earliest, readUncommitted)
}

// offsets asks about some partitions, whose numbers ascend.
func (c *Cluster) offsets(ctx context.Context, topic string, numbers []int32, millis int64, isolation int8) ([]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for _, number := range numbers {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = number, millis
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, p)
	}
	response, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return nil, c.partitionFailure(topic, err)
	}
	offsets := make([]int64, len(numbers))
	answered := 0
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode != 0 {
				return nil, c.failure(topic, classifyPartition(p.ErrorCode))
			}
			if i, asked := slices.BinarySearch(numbers, p.Partition); asked {
				offsets[i] = p.Offset
				answered++
			}
		}
	}
	if answered < len(numbers) {
		return nil, c.failure(topic, &connector.OutageError{Err: errors.New("some partitions did not answer")})
	}
	return offsets, nil
}

// MaxRecordBytes returns a topic's max.message.bytes, or Kafka's default if this
// user may not ask.
func (c *Cluster) MaxRecordBytes(ctx context.Context, topic string) (int, error) {
	if _, err := c.Describe(ctx, topic); err != nil {
		return 0, err
	}
	settings, err := c.settings(ctx, topic)
	limit := settings.number("max.message.bytes", DefaultMaxRecordBytes)
	return int(min(limit, maxBatchBytes)), err
}

// topicSettings are a topic's configs by name. There are none if this user may not ask.
type topicSettings map[string]string

func (s topicSettings) number(name string, fallback int64) int64 {
	value, err := strconv.ParseInt(s[name], 10, 64)
	if err != nil {
		return fallback
	}
	return value
}

func (c *Cluster) settings(ctx context.Context, topic string) (topicSettings, error) {
	configs, err := c.Admin.DescribeTopicConfigs(ctx, topic)
	if err != nil && !has[*kadm.AuthError](err) {
		return nil, c.failure(topic, err)
	}
	settings := topicSettings{}
	for _, resource := range configs {
		if kerr.IsRetriable(resource.Err) { // this broker has yet to hear of the topic
			return nil, c.failure(topic, &connector.OutageError{Err: resource.Err})
		}
		for _, config := range resource.Configs {
			settings[config.Key] = config.MaybeValue()
		}
	}
	return settings, nil
}
