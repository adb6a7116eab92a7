//go:build services

package garnish_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

// twoTables is customers, each with a foreign key to a region, and both change at random.
type twoTables struct {
	topics
	random                      *rand.Rand
	customerTopic, regionTopic  string
	theirs                      string // the output of Kafka Streams
	customers, regionOf, region map[string]string
}

const joinPartitions = 2

// put sets a key of a table, or deletes it if the value is empty. Kafka Streams
// looks for a key in the partition that Java's producer would choose.
func put(table map[string]string, key, value string) *kgo.Record {
	record := &kgo.Record{Key: []byte(key)}
	record.Partition = int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(record, joinPartitions))
	delete(table, key)
	if value != "" {
		table[key], record.Value = value, []byte(value)
	}
	return record
}

// change writes to each table, and lets Kafka Streams catch up in between. It can be left with
// a result that should be gone if a customer changes while an earlier change is under way.
func (w *twoTables) change(round int) {
	var customers, regions []*kgo.Record
	someRegion := func() string { return fmt.Sprint("r", w.random.IntN(12)) }
	for range 8 {
		value := ""
		if w.random.IntN(4) > 0 {
			value = fmt.Sprintf(`{"name":"named in round %d"}`, round)
		}
		regions = append(regions, put(w.region, someRegion(), value))
	}
	w.Produce(w.regionTopic, regions...)
	w.await("Kafka Streams", w.theirs)
	for _, id := range w.random.Perm(80)[:50] {
		key, value := fmt.Sprint("c", id), ""
		if w.random.IntN(5) > 0 {
			w.regionOf[key] = someRegion()
			value = fmt.Sprintf(`{"round":%d,"region":%q}`, round, w.regionOf[key])
		}
		customers = append(customers, put(w.customers, key, value))
	}
	w.Produce(w.customerTopic, customers...)
	w.await("Kafka Streams", w.theirs)
}

// joined is SQL's inner join of the tables as they are now.
func (w *twoTables) joined() map[string]string {
	rows := map[string]string{}
	for key, customer := range w.customers {
		if region, ok := w.region[w.regionOf[key]]; ok {
			rows[key] = strings.TrimSuffix(customer, "}") + `,"regions":` + region + "}"
		}
	}
	return rows
}

var revisionField = regexp.MustCompile(`,"_revision":\d+`)

// await returns once the last values of an output are the join of the tables.
func (w *twoTables) await(engine, topic string) {
	w.t.Helper()
	want := w.joined()
	for deadline := time.Now().Add(3 * testkit.Patience); ; time.Sleep(100 * time.Millisecond) {
		got := w.latest(topic)
		for key, value := range got {
			got[key] = revisionField.ReplaceAllString(value, "")
		}
		if maps.Equal(got, want) {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("%s has\n%v\nand the tables join to\n%v", engine, got, want)
		}
	}
}

func (w *twoTables) startKafkaStreams() {
	classpath := testkit.Service(w.t, "GARNISH_TEST_STREAMS_CLASSPATH")
	java := exec.CommandContext(w.t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath,
		"testdata/ForeignKeyJoin.java", w.Brokers[0], w.t.TempDir(), w.customerTopic, w.regionTopic, w.theirs)
	java.Stderr = os.Stderr
	_, err := java.StdinPipe() // it ends with this process at the latest
	w.Must(err)
	w.Must(java.Start())
	w.t.Cleanup(func() { _ = java.Wait() }) // the test's context has killed it
}

func TestAJoinOfTwoTablesEndsAsKafkaStreamsForeignKeyJoin(t *testing.T) {
	k := topics{Kafka: testkit.RealKafka(t), t: t, dir: t.TempDir()}
	w := &twoTables{
		topics: k, random: rand.New(rand.NewPCG(1, 2)),
		customerTopic: k.Topic("customers", joinPartitions), regionTopic: k.Topic("regions", joinPartitions),
		theirs:    k.Topic("theirs", joinPartitions),
		customers: map[string]string{}, regionOf: map[string]string{}, region: map[string]string{},
	}
	ours := k.Topic("ours", joinPartitions)
	w.startKafkaStreams()
	pipeline := fmt.Sprintf(`name: %s
inputs: {customers: {topic: %s, changelog: upsert, correct: true}}
tables: {regions: {topic: %s}}
steps: [{join: {table: regions, key: region, on_miss: drop}}]
outputs: {out: {topic: %[1]s}}`, ours, w.customerTopic, w.regionTopic)
	const restarts, rounds = 2, 3
	for restart := range restarts {
		w.change(restart * rounds) // while Garnish is stopped
		func() {
			defer k.start(pipeline)()
			for round := 1; round < rounds; round++ {
				w.await("Garnish", ours)
				w.change(restart*rounds + round)
			}
			w.await("Garnish", ours)
		}()
	}
	if rows := len(w.joined()); rows == 0 || rows == len(w.customers) {
		t.Errorf("%d of %d customers have a region, which shows too little", rows, len(w.customers))
	}
}
