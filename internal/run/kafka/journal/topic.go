package journal

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	connect "example.com/garnish/internal/connect/kafka"
)

// repartitionMessageBytes is the largest message of a repartition topic that we make.
const repartitionMessageBytes = 16 << 20

// Topic is an internal topic.
type Topic struct {
	Name        string
	Partitions  int32 // at least so many
	Replication int16 // 0 for the cluster's default
}

// Changelog is what a journal must know of its topic.
type Changelog struct {
	ID              string
	Partitions      int32
	DeleteRetention time.Duration
	MessageBytes    int // max.message.bytes, up to what it would be made with
}

// setting is one that a topic is made with. An existing topic must agree with
// it only if there is a hazard.
type setting struct{ name, value, hazard string }

var (
	changelogSettings = []setting{
		{"cleanup.policy", "compact", "state would be lost"},
		{"max.message.bytes", "1048588", ""},
		// Only closed segments are compacted, and a restore reads all the rest.
		{"segment.bytes", "67108864", ""},
		{"segment.ms", "3600000", ""},
	}
	repartitionSettings = []setting{
		{"cleanup.policy", "delete", "events would be lost"},
		{"retention.ms", "-1", "events could be deleted unread"},
		{"retention.bytes", "-1", "events could be deleted unread"},
		{"max.message.bytes", strconv.Itoa(repartitionMessageBytes), ""},
		{"segment.bytes", "67108864", ""},
	}
)

// EnsureChangelog makes or extends a changelog topic, and checks its settings.
// An outage is a *connector.OutageError.
func EnsureChangelog(ctx context.Context, client *kgo.Client, topic Topic) (Changelog, error) {
	found, err := ensure(ctx, client, topic, changelogSettings, true)
	if err != nil {
		return Changelog{}, AsOutage(err)
	}
	retention := 24 * time.Hour
	if ms, err := strconv.ParseInt(found.settings["delete.retention.ms"], 10, 64); err == nil {
		retention = time.Duration(min(ms, 1<<42)) * time.Millisecond
	}
	return Changelog{ID: found.id, Partitions: found.partitions, DeleteRetention: retention, MessageBytes: found.messageBytes(connect.DefaultMaxRecordBytes)}, nil
}

// EnsureRepartition makes a repartition topic, checks its settings, and returns
// how many partitions it has and the largest message to send it. It never adds
// partitions, since that would move keys. An outage is a *connector.OutageError.
func EnsureRepartition(ctx context.Context, client *kgo.Client, topic Topic) (partitions int32, messageBytes int, err error) {
	found, err := ensure(ctx, client, topic, repartitionSettings, false)
	return found.partitions, found.messageBytes(repartitionMessageBytes), AsOutage(err)
}

// CountPartitions returns 0 for a topic that does not exist. An outage is a *connector.OutageError.
func CountPartitions(ctx context.Context, client *kgo.Client, name string) (int32, error) {
	found, err := describe(ctx, client, name)
	if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return 0, AsOutage(Remedy(fmt.Errorf("internal topic %s: %w", name, err)))
	}
	return found.partitions, nil
}

type description struct {
	id         string
	partitions int32
	settings   map[string]string
}

// messageBytes returns max.message.bytes, up to a limit. A topic that the user has
// made may take less than one of ours.
func (d description) messageBytes(limit int) int {
	if bytes, err := strconv.Atoi(d.settings["max.message.bytes"]); err == nil {
		return min(bytes, limit)
	}
	return limit
}

func ensure(ctx context.Context, client *kgo.Client, topic Topic, settings []setting, extend bool) (found description, err error) {
	admin := kadm.NewClient(client)
	err = persist(ctx, func() (err error) {
		found, err = describe(ctx, client, topic.Name)
		switch {
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			return seenLater(create(ctx, admin, topic, settings), kerr.TopicAlreadyExists)
		case err == nil && extend && found.partitions < topic.Partitions:
			responses, err := admin.UpdatePartitions(ctx, int(topic.Partitions), topic.Name)
			return seenLater(errors.Join(err, responses.Error()), kerr.InvalidPartitions)
		case err == nil:
			found.settings, err = settingsOf(ctx, admin, topic.Name)
		}
		return err
	})
	if err != nil {
		return found, Remedy(fmt.Errorf("internal topic %s: %w", topic.Name, err))
	}
	for _, s := range settings {
		if have, known := found.settings[s.name]; known && s.hazard != "" && have != s.value {
			return found, fmt.Errorf("internal topic %s has %s=%s, so %s; set it to %s", topic.Name, s.name, have, s.hazard, s.value)
		}
	}
	return found, nil
}

// seenLater turns a change to a topic, be it ours or a rival's, into a reason to
// look again.
func seenLater(err, rival error) error {
	if err == nil || errors.Is(err, rival) {
		return kerr.LeaderNotAvailable
	}
	return err
}

// describe goes past the client's cache of metadata.
func describe(ctx context.Context, client *kgo.Client, name string) (description, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return description{}, err
	}
	if len(response.Topics) != 1 {
		return description{}, kerr.UnknownServerError
	}
	topic := &response.Topics[0]
	found := description{id: hex.EncodeToString(topic.TopicID[:]), partitions: int32(len(topic.Partitions))}
	return found, kerr.ErrorForCode(topic.ErrorCode)
}

// checkTopicOf makes a record's failure final if its topic has been deleted, since
// opening the journal again brings back only the changelog.
func (j *Journal) checkTopicOf(ctx context.Context, failure error) error {
	record, ok := errors.AsType[*recordError](failure)
	if !ok || record.topic == j.cfg.Changelog.Name ||
		!errors.Is(failure, kerr.UnknownTopicOrPartition) && !errors.Is(failure, kerr.UnknownTopicID) {
		return failure
	}
	// A broker that is behind says the same, but not for long.
	err := persist(ctx, func() error {
		_, err := describe(ctx, j.client, record.topic)
		return err
	})
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return failure
	}
	return fmt.Errorf("topic %s has been deleted; create it and run again, which goes on from the last commit", record.topic)
}

func create(ctx context.Context, admin *kadm.Client, topic Topic, settings []setting) error {
	values := map[string]*string{}
	for _, s := range settings {
		values[s.name] = &s.value
	}
	_, err := admin.CreateTopic(ctx, topic.Partitions, cmp.Or(topic.Replication, -1), values, topic.Name)
	return err
}

func settingsOf(ctx context.Context, admin *kadm.Client, name string) (map[string]string, error) {
	resources, err := admin.DescribeTopicConfigs(ctx, name)
	if err != nil {
		return nil, err
	}
	resource, err := resources.On(name, nil)
	settings := map[string]string{}
	for _, config := range resource.Configs {
		settings[config.Key] = config.MaybeValue()
	}
	return settings, errors.Join(err, resource.Err)
}

// IsInternal reports whether a topic is an internal one of this group, or of another
// pipeline's, such as the one that a savepoint came from. A user's topic may end in
// -changelog too, so another group is known by having both a ledger and a changelog.
func IsInternal(group, topic string, exists func(topic string) bool) bool {
	isGroup := func(name string) bool {
		return name == TopicSafe(group) || exists(name+"-ledger") && exists(name+"-changelog")
	}
	if name, ok := strings.CutSuffix(topic, "-ledger"); ok {
		return isGroup(name)
	}
	if strings.HasSuffix(topic, "-local-changelog") {
		return true
	}
	if !strings.HasSuffix(topic, "-changelog") && !strings.HasSuffix(topic, "-repartition") {
		return false
	}
	for i, c := range topic {
		if c == '-' && isGroup(topic[:i]) {
			return true
		}
	}
	return false
}

const maxNameBytes = 100

// TopicSafe returns a name as it is if a topic's name may hold it, and otherwise
// something like it that no other name gives.
func TopicSafe(name string) string {
	safe := strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '.' || c == '_' || c == '-' {
			return c
		}
		return '-'
	}, name)
	if safe == name && len(name) <= maxNameBytes {
		return name
	}
	return fmt.Sprintf("%.*s-%06x", maxNameBytes, safe, xxhash.Sum64String(name)>>40)
}
