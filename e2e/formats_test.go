package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/testkit"
)

// Each folder in testdata/formats was left by the build of its day, halfway
// through the rides. It has its own pipelines, the rest of their input, and the
// results of a run that was never stopped. Every later build must go on from it.
const fixtures = "testdata/formats"

var newFixture = flag.String("add-fixture", "", "store today's formats in a new folder of "+fixtures+" with this name")

func TestStoredFormats(t *testing.T) {
	if *newFixture != "" {
		addFixture(t, filepath.Join(fixtures, *newFixture))
	}
	folders, err := filepath.Glob(fixtures + "/*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("there are no fixtures: %v", err)
	}
	for _, folder := range folders {
		for name, goOn := range map[string]func(*site){
			"folder":    func(s *site) { s.finishFixture("--state", "state") },
			"savepoint": func(s *site) { s.finishFixture("--from", "savepoint") },
			"changelog": (*site).finishFixtureOnKafka,
		} {
			t.Run(filepath.Base(folder)+"/"+name, func(t *testing.T) {
				s := newSite(t)
				s.check(os.CopyFS(s.dir, os.DirFS(folder)))
				s.append("riders.jsonl", s.read("later/riders.jsonl"))
				goOn(s)
			})
		}
	}
}

func (s *site) finishFixture(flags ...string) {
	s.append("events.jsonl", s.read("later/events.jsonl"))
	s.write("zones.csv", "zone,name\n1,newer\n") // only the kept rows have the version in force
	s.start(append(flags, "--until-end")...).Exit(0)
	for _, output := range rideOutputs {
		s.sameLines(output, s.read(output+".jsonl"), s.read("want/"+output+".jsonl"))
	}
}

// dumpedTopic has all records of a changelog, or else how far the topic was read.
type dumpedTopic struct {
	Name, ID   string
	Partitions []dumpedPartition
}

type dumpedPartition struct {
	Read    int64       `json:",omitempty"`
	Records [][2][]byte `json:",omitempty"` // keys and values
}

func isChangelog(topic string) bool {
	return strings.HasSuffix(topic, "-changelog") || strings.HasSuffix(topic, "-ledger")
}

// startBroker has kafka.yaml use a broker of its own, since its names are fixed.
func (s *site) startBroker() *testkit.Kafka {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	s.check(err)
	s.t.Cleanup(cluster.Close)
	s.write("brokers", cluster.ListenAddrs()[0])
	k := testkit.KafkaAt(s.t, cluster.ListenAddrs()...)
	for _, output := range rideOutputs {
		k.Create("out."+output, 1)
	}
	return k
}

func topicID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

func (s *site) finishFixtureOnKafka() {
	var dump []dumpedTopic
	s.check(json.Unmarshal([]byte(s.read("topics.json")), &dump))
	k := s.startBroker()
	for _, topic := range dump {
		if isChangelog(topic.Name) {
			k.Create(topic.Name, int32(len(topic.Partitions)), "cleanup.policy=compact")
		} else {
			k.Create(topic.Name, int32(len(topic.Partitions)), "retention.ms=-1")
		}
	}
	made, err := k.Admin.ListTopics(s.t.Context())
	s.check(err)
	for _, topic := range dump {
		var records []*kgo.Record
		for number, partition := range topic.Partitions {
			for range partition.Read {
				records = append(records, testkit.Record(int32(number), "", "read before"))
			}
			for _, pair := range partition.Records {
				for _, other := range dump { // positions name their topics by ID
					if pair[1] != nil {
						pair[1] = append([]byte{}, bytes.ReplaceAll(pair[1], []byte(other.ID), []byte(topicID(made[other.Name].ID)))...)
					}
				}
				records = append(records, &kgo.Record{Partition: int32(number), Key: pair[0], Value: pair[1]})
			}
		}
		k.Produce(topic.Name, records...)
	}
	for line := range strings.Lines(s.read("later/events.jsonl")) {
		var ride struct{ Card int32 }
		s.check(json.Unmarshal([]byte(line), &ride))
		k.Produce("events", testkit.Record(ride.Card%ridePartitions, "", strings.TrimSpace(line)))
	}
	s.garnish("run", "kafka.yaml", "--until-end").Exit(0)
	for _, output := range rideOutputs {
		s.sameLines(output, s.read("kafka-"+output+".jsonl")+values(k.Committed("out."+output, 1)), s.read("want/"+output+".jsonl"))
	}
}

func addFixture(t *testing.T, folder string) {
	if _, err := os.Stat(folder); err == nil {
		t.Fatalf("%s exists; a fixture is never replaced, so choose another name", folder)
	}
	const joinZones = "steps:\n  - set: {zone: '1'}\n  - join: {table: zones, key: zone, fields: [name], as_of: true}\n"
	s, unbroken := &site{t: t, dir: t.TempDir()}, &site{t: t, dir: t.TempDir()}
	steps := strings.Replace(rideSteps, "steps:\n", joinZones, 1)
	for halves, at := range []*site{s, unbroken} {
		at.write("zones.csv", "zone,name\n1,older\n")
		at.write("pipeline.yaml", "inputs:\n  events: {file: events.jsonl, follow: true, "+rideTimes+"}\n"+
			rideTables+"  zones: {file: zones.csv, key: zone, versioned: true}\n"+steps+ridesToFile)
		for half := range halves + 1 {
			at.append("events.jsonl", values(rides(half)))
			at.append("riders.jsonl", riders(half))
		}
		at.garnish("run", "pipeline.yaml", "--until-end", "--state", "state").Exit(0)
	}
	s.garnish("savepoint", "--state", "state", "savepoint").Exit(0)
	s.write("kafka.yaml", "name: rides\nkafka: {brokers: '${file:brokers}', tasks: 2}\ninputs:\n  events: {topic: events, "+rideTimes+"}\n"+
		rideTables+"  zones: {file: zones.csv, key: zone}\n"+strings.Replace(steps, ", as_of: true", "", 1)+ridesToTopics("out"))
	s.dumpKafka()
	s.check(os.Mkdir(s.path("later"), 0o777))
	s.check(os.Mkdir(s.path("want"), 0o777))
	s.write("later/events.jsonl", values(rides(1)))
	s.write("later/riders.jsonl", riders(1))
	for _, output := range rideOutputs {
		s.write("want/"+output+".jsonl", unbroken.read(output+".jsonl"))
	}
	s.check(os.Remove(s.path("state/.gitignore"))) // the fixture is to be committed
	s.check(os.CopyFS(folder, os.DirFS(s.dir)))
}

func (s *site) dumpKafka() {
	k := s.startBroker()
	k.Create("events", ridePartitions)
	k.Produce("events", rides(0)...)
	s.garnish("run", "kafka.yaml", "--until-end", "--state", s.t.TempDir()).Exit(0)
	s.check(os.Remove(s.path("brokers")))
	topics, err := k.Admin.ListTopics(s.t.Context())
	s.check(err)
	read, err := k.Admin.FetchOffsets(s.t.Context(), "rides")
	s.check(err)
	var dump []dumpedTopic
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		if output, ok := strings.CutPrefix(name, "out."); ok {
			s.write("kafka-"+output+".jsonl", values(k.Committed(name, 1)))
			continue
		}
		topic := dumpedTopic{Name: name, ID: topicID(topics[name].ID), Partitions: make([]dumpedPartition, len(topics[name].Partitions))}
		for number, offset := range read[name] {
			topic.Partitions[number].Read = max(offset.At, 0)
		}
		if isChangelog(name) {
			for _, record := range k.Committed(name, 1) {
				partition := &topic.Partitions[record.Partition]
				partition.Records = append(partition.Records, [2][]byte{record.Key, record.Value})
			}
		}
		dump = append(dump, topic)
	}
	text, err := json.Marshal(dump)
	s.check(err)
	s.write("topics.json", string(text))
}
