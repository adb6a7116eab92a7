//go:build services

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

const paymentPartitions = 3

// producePayments keeps each card in one partition, and so in order.
func (s *kafkaSite) producePayments(topic string, payments []payment) {
	var records []*kgo.Record
	for _, p := range payments {
		records = append(records, testkit.Record(int32(crc32.ChecksumIEEE([]byte(p.Card))%paymentPartitions), p.Card, p.line()))
	}
	s.Produce(s.topic(topic), records...)
}

// featuresOnKafka kills the run once, in mid-stream.
func (s *kafkaSite) featuresOnKafka(history string, payments []payment, streamStart int) {
	want, stream := s.answersOfSQL(payments, streamStart), payments[streamStart:]
	s.create(paymentPartitions, "payments", "out")
	s.write("pipeline.yaml", fmt.Sprintf(`name: %s
kafka: {brokers: %q}
inputs: {payments: {topic: %[1]s.payments, time: ts, idle: 1h}}
outputs: {out: {topic: %[1]s.out}}
steps:
  - features:
      history: {%[3]s}%[4]s`, s.group, strings.Join(s.Brokers, ","), history, paymentFeatures))
	s.producePayments("payments", stream[:len(stream)/2])
	s.start()
	s.Committed(s.topic("out"), 1)
	s.Kill()
	s.producePayments("payments", stream[len(stream)/2:])
	s.start("--until-end").Exit(0)
	var output []string
	for _, record := range s.Committed(s.topic("out"), len(stream)) {
		output = append(output, string(record.Value))
	}
	s.expectFeatures(output, want)
}

func TestFeaturesFromPostgreSQLAndKafkaEqualSQL(t *testing.T) {
	s, url := newKafkaSite(t), testkit.Service(t, "GARNISH_TEST_POSTGRES")
	payments, table := flights(t), "payments_"+strings.ToLower(rand.Text())
	ctx := t.Context()
	connection, err := pgconn.Connect(ctx, url)
	s.check(err)
	defer connection.Close(ctx)
	rows, err := json.Marshal(payments[:11_000])
	s.check(err)
	s.check(connection.Exec(ctx, fmt.Sprintf(`create table %s as select id, to_timestamp(ts) ts, card, shop, amount
		from json_to_recordset($$%s$$) as r(id int, ts bigint, card text, shop text, amount numeric)`, table, rows)).Close())
	defer func() { s.check(connection.Exec(ctx, "drop table "+table).Close()) }()
	s.featuresOnKafka(fmt.Sprintf(`sql: {url: %q, query: "select * from %s order by id"}`, url, table), payments, 9000)
}

// TestGapIsJudgedByTheWholeStream gives most tasks their first event long after the
// history ends. Its two steps share a stage.
func TestGapIsJudgedByTheWholeStream(t *testing.T) {
	const cards, start, hour = 12, 1_700_000_000, 3600
	s := newKafkaSite(t)
	s.create(1, "payments", "out")
	s.write("past.jsonl", payment{Time: start, Card: "0"}.line())
	s.write("pipeline.yaml", fmt.Sprintf(`name: %s
kafka: {brokers: %q, tasks: 4}
inputs: {payments: {topic: %[1]s.payments, time: ts, idle: 1h}}
outputs: {out: {topic: %[1]s.out}}
steps:
  - name: near
    features: {key: card, into: near, history: {file: past.jsonl}, max_gap: 90m, compute: {n: {fn: count, over: 24h}}}
  - name: far
    features: {key: card, into: far, history: {file: past.jsonl}, max_gap: 30m, compute: {n: {fn: count, over: 24h}}}
`, s.group, strings.Join(s.Brokers, ",")))
	var records []*kgo.Record
	for i := range int64(cards) {
		records = append(records, testkit.Record(0, "", payment{Time: start + hour*(1+i), Card: fmt.Sprint(1 + i)}.line()))
	}
	s.Produce(s.topic("payments"), records...)
	s.start("--until-end").Exit(0)
	for _, record := range s.Committed(s.topic("out"), cards) {
		if !strings.Contains(string(record.Value), `"near":{"n":1},"far":{"n":1,"_incomplete":true}`) {
			t.Errorf("only far has a gap, but got %s", record.Value)
		}
	}
}

func TestFeaturesFromATopicEqualSQL(t *testing.T) {
	s, payments := newKafkaSite(t), randomPayments(3000)
	s.create(paymentPartitions, "past")
	s.producePayments("past", payments[:1700])
	s.featuresOnKafka("topic: "+s.topic("past"), payments, 1000)
}
