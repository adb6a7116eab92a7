//go:build services

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

// kafkaSite is a site whose pipeline has the name and the topic prefix in group.
type kafkaSite struct {
	*site
	*testkit.Kafka
	group string
}

func newKafkaSite(t *testing.T) *kafkaSite {
	s := &kafkaSite{site: newSite(t), Kafka: testkit.RealKafka(t), group: testkit.UniqueName("site")}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
		defer cancel()
		all, err := s.Admin.ListTopics(ctx)
		s.check(err)
		var ours []string
		for name := range all {
			if strings.HasPrefix(name, s.group) {
				ours = append(ours, name)
			}
		}
		_, err = s.Admin.DeleteTopics(ctx, ours...)
		s.check(err)
	})
	return s
}

func (s *kafkaSite) topic(name string) string { return s.group + "." + name }

func (s *kafkaSite) create(partitions int32, names ...string) {
	for _, name := range names {
		s.Create(s.topic(name), partitions)
	}
}

// joinTopics joins the topics events and users into out. connection is the inside
// of kafka, or "" for the plain listener.
func (s *kafkaSite) joinTopics(connection string) {
	if connection == "" {
		connection = fmt.Sprintf("brokers: %q", strings.Join(s.Brokers, ","))
	}
	s.write("pipeline.yaml", fmt.Sprintf(`name: %s
kafka: {%s}
inputs:
  events: {topic: %[1]s.events}
tables:
  users: {topic: %[1]s.users}
steps:
  - join: {table: users, key: user, into: ., fields: [name]}
outputs:
  out: {topic: %[1]s.out}
`, s.group, connection))
}

func TestF4AQueuedEventFindsTheLastRow(t *testing.T) {
	const rows, partitions = 200_000, 2
	s := newKafkaSite(t)
	s.create(partitions, "events", "users", "out")
	s.joinTopics("")
	records := make([]*kgo.Record, rows)
	for i := range records {
		records[i] = testkit.Record(int32(i%partitions), strconv.Itoa(i), fmt.Sprintf(`{"name":"u%d"}`, i))
	}
	s.Produce(s.topic("users"), records...)
	want := fmt.Sprintf(`{"user":%d,"name":"u%[1]d"}`, rows-1)
	for run, state := range []string{"first", "first", "second"} {
		queued := testkit.Record(0, "", fmt.Sprintf(`{"user":%d}`, rows-1))
		queued.Timestamp = time.Now().Add(-time.Hour)
		s.Produce(s.topic("events"), queued)
		s.start("--until-end", "--state", state).Exit(0)
		if got := s.Committed(s.topic("out"), run+1); len(got) != run+1 || string(got[run].Value) != want {
			t.Fatalf("run %d: got %d events, the last being %s", run, len(got), got[len(got)-1].Value)
		}
	}
}

func TestF22AnEventTooLargeForBothTopicsIsReported(t *testing.T) {
	s := newKafkaSite(t)
	s.create(1, "events", "users")
	for _, name := range []string{"out", "errors"} {
		s.Create(s.topic(name), 1, "max.message.bytes=2000")
	}
	s.joinTopics("")
	s.append("pipeline.yaml", fmt.Sprintf("  errors: {topic: %s}\non_error: errors\n", s.topic("errors")))
	large := `{"pad":"` + strings.Repeat("x", 5000) + `"}`
	s.Produce(s.topic("events"), testkit.Record(0, "", large), testkit.Record(0, "", "{}"))
	s.start("--until-end").Exit(0)
	var report struct {
		Position, Error, Raw string
		Truncated            bool
	}
	s.check(json.Unmarshal(s.Committed(s.topic("errors"), 1)[0].Value, &report))
	if !report.Truncated || report.Position != s.topic("events")+"[0]:0" || !strings.Contains(report.Error, "too large") ||
		report.Raw == "" || !strings.HasPrefix(large, report.Raw) || len(s.Committed(s.topic("out"), 1)) != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestAMissingTopicIsNamed(t *testing.T) {
	t.Parallel()
	for missing, others := range map[string][]string{"events": {"users", "out"}, "users": {"events", "out"}, "out": {"events", "users"}} {
		t.Run(missing, func(t *testing.T) {
			s := newKafkaSite(t)
			s.create(1, others...)
			s.joinTopics("")
			s.start().Exit(1, "topic "+s.topic(missing)+" does not exist")
		})
	}
}

func TestARefusedLoginIsNamedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	const secret = "not-the-password"
	for mechanism, login := range map[string]string{
		"plain": "user: garnish, password: ", "scram-sha-512": "user: garnish, password: ", "oauthbearer": "token: ",
	} {
		t.Run(mechanism, func(t *testing.T) {
			s, broker := newKafkaSite(t), testkit.Service(t, "GARNISH_TEST_KAFKA_SASL")
			authority := filepath.Join(testkit.Service(t, "GARNISH_TEST_KAFKA_CERTS"), "ca.pem")
			s.joinTopics(fmt.Sprintf("brokers: %q, tls: {ca: %q}, sasl: {mechanism: %s, %s%s}", broker, authority, mechanism, login, secret))
			s.start().Exit(1, "refused the login", "kafka.sasl", broker)
			s.keepsSecret(secret)
		})
	}
}

func TestATopicsLatestIsKeptWhileColumnsAreAwaited(t *testing.T) {
	s := newKafkaSite(t)
	s.create(1, "events")
	s.Produce(s.topic("events"), testkit.Record(0, "", `{"n":0}`))
	s.write("pipeline.yaml", fmt.Sprintf("name: %s\nkafka: {brokers: %q}\ninputs: {events: {topic: %[1]s.events, start: latest}}\noutputs: {out: {file: out.csv}}\n",
		s.group, strings.Join(s.Brokers, ",")))
	s.start("--state", "state").awaitKeptStart()
	s.Kill()
	s.Produce(s.topic("events"), testkit.Record(0, "", `{"n":1}`))
	s.start("--state", "state", "--until-end").Exit(0)
	s.expectFile("out.csv", "n\n1\n")
}
