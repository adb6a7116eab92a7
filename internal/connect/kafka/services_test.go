//go:build services

package kafka_test

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/kafka"
	"example.com/garnish/internal/data/source"
	"example.com/garnish/internal/testkit"
)

func unsignedToken(expiry time.Time) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return encode(`{"alg":"none"}`) + "." + encode(fmt.Sprintf(`{"sub":"garnish","iat":1,"exp":%d}`, expiry.Unix())) + "."
}

func TestLogins(t *testing.T) {
	t.Parallel()
	k, certs := testkit.RealKafka(t), testkit.Service(t, "GARNISH_TEST_KAFKA_CERTS")
	topic, password := k.Topic("secure", 1), testkit.Service(t, "GARNISH_TEST_KAFKA_PASSWORD")
	k.Produce(topic, testkit.Record(0, "k", "{}"))
	token := unsignedToken(time.Now().Add(time.Hour))
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != password || r.FormValue("scope") != "events" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":60}`, token)
	}))
	defer issuer.Close()
	trusting := &config.TLS{CA: filepath.Join(certs, "ca.pem")}
	at := func(listener string, tls *config.TLS) config.Kafka {
		return config.Kafka{Brokers: []string{testkit.Service(t, "GARNISH_TEST_KAFKA_"+listener)}, TLS: tls}
	}
	as := func(login config.SASL) config.Kafka {
		cfg := at("SASL", trusting)
		cfg.SASL = &login
		return cfg
	}
	client := func(secret string) config.SASL {
		return config.SASL{Mechanism: "oauthbearer", TokenURL: issuer.URL, ClientID: "garnish", ClientSecret: secret, Scope: "events"}
	}
	type attempt struct {
		cfg  config.Kafka
		want string
	}
	attempts := map[string]attempt{
		"tls":            {at("TLS", trusting), ""},
		"untrusted":      {at("TLS", &config.TLS{}), "kafka.tls.ca"},
		"no tls":         {at("TLS", nil), "kafka.tls"},
		"mutual":         {at("MTLS", &config.TLS{CA: trusting.CA, Cert: filepath.Join(certs, "garnish.pem"), Key: filepath.Join(certs, "garnish.key")}), ""},
		"no certificate": {at("MTLS", trusting), "kafka.tls.cert"},
		"no login":       {at("SASL", trusting), "kafka.sasl"},
		"no acl":         {as(config.SASL{Mechanism: "plain", User: "guest", Password: password}), "ACL"},
		"token":          {as(config.SASL{Mechanism: "oauthbearer", Token: token}), ""},
		"extensions":     {as(config.SASL{Mechanism: "oauthbearer", Token: token, Extensions: map[string]string{"logicalCluster": "lkc-1"}}), ""},
		"expired token":  {as(config.SASL{Mechanism: "oauthbearer", Token: unsignedToken(time.Unix(2, 0))}), "refused the login"},
		"client":         {as(client(password)), ""},
		"wrong client":   {as(client("wrong")), "client_secret"},
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		attempts[mechanism] = attempt{as(config.SASL{Mechanism: mechanism, User: "garnish", Password: password}), ""}
		attempts["wrong "+mechanism] = attempt{as(config.SASL{Mechanism: mechanism, User: "garnish", Password: "wrong"}), "refused the login"}
	}
	for name, a := range attempts {
		t.Run(name, func(t *testing.T) {
			partition := kafka.Partition{Cluster: connect(t, &a.cfg), Source: config.Source{Topic: topic}}
			if a.want == "" {
				if got, _ := readAll(t, open(t, partition, source.Position{}), 1); len(got) != 1 {
					t.Errorf("got %q", got)
				}
				return
			}
			_, err := partition.Open(t.Context(), source.Position{})
			if err == nil || isOutage(err) || !strings.Contains(err.Error(), a.want) {
				t.Errorf("got %v (outage: %t), want a final error with %q", err, isOutage(err), a.want)
			}
		})
	}
}

func TestPositionsOnARealBroker(t *testing.T) {
	t.Parallel()
	checkPositions(t, testkit.RealKafka(t))
}

func feedTool(t *testing.T, input string, command ...string) {
	t.Helper()
	tool := exec.CommandContext(t.Context(), command[0], command[1:]...)
	tool.Stdin = strings.NewReader(input)
	if output, err := tool.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, output)
	}
}

// Events that kcat placed by CRC32 are read from 4 partitions, and written to 3
// where Java's producer puts the same keys.
func TestF7OutputIsPlacedAsJavaPlacesIt(t *testing.T) {
	t.Parallel()
	k := testkit.RealKafka(t)
	events, java, ours := k.Topic("events", 4), k.Topic("java", 3), k.Topic("ours", 3)
	const count = 200
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "key-é%d\t{}\n", i)
	}
	feedTool(t, lines.String(), "kcat", "-P", "-b", k.Brokers[0], "-t", events, "-K", "\t", "-z", "snappy")
	feedTool(t, lines.String(), "java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-cp", testkit.Service(t, "GARNISH_TEST_KAFKA_CLASSPATH"),
		"org.apache.kafka.tools.ConsoleProducer", "--bootstrap-server", k.Brokers[0], "--topic", java, "--property", "parse.key=true")

	cluster, err := kafka.Connect(&config.Kafka{Brokers: k.Brokers, Compression: "lz4"}, slog.Default())
	k.Must(err)
	defer cluster.Close()
	producer := k.Client(kafka.ProducerOptions(cluster.Config, nil)...)
	reader := open(t, kafka.Topic{Cluster: cluster, Source: config.Source{Topic: events}}, source.Position{})
	for chunk := (source.Chunk{Size: 1 << 10}); reader.Read(t.Context(), &chunk) == nil; {
		chunk.Decode()
		for _, record := range chunk.Records {
			records, err := encode(config.Output{Topic: ours}, string(record.JSON), record.Message)
			k.Must(err)
			producer.Produce(t.Context(), records[0], nil)
		}
	}
	k.Must(producer.Flush(t.Context()))
	places := map[string]int32{}
	for _, record := range k.Committed(java, count) {
		places[string(record.Key)] = record.Partition
	}
	for _, record := range k.Committed(ours, count) {
		if want, ok := places[string(record.Key)]; !ok || record.Partition != want {
			t.Errorf("%s is in partition %d, and Java's in %d", record.Key, record.Partition, want)
		}
	}
}

func TestF22TheLargestRecordThatPassesIsTaken(t *testing.T) {
	t.Parallel()
	k := testkit.RealKafka(t)
	cfg := &config.Kafka{Brokers: k.Brokers, Compression: "none"}
	topic := k.Topic("small", 1, "max.message.bytes=2000")
	limit, err := connect(t, cfg).MaxRecordBytes(t.Context(), topic)
	k.Must(err)
	for size := limit; ; size-- {
		records, err := encodeWithin(limit, config.Output{Topic: topic}, `{"a":"`+strings.Repeat("x", size)+`"}`, nil)
		if err == nil {
			k.Must(k.Client(kafka.ProducerOptions(cfg, map[string]int{topic: limit})...).ProduceSync(t.Context(), records...).FirstErr())
			return
		}
		if !strings.Contains(err.Error(), "max.message.bytes is 2000") {
			t.Fatal(err)
		}
	}
}
