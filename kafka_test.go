package garnish_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/garnish"
	"example.com/garnish/internal/testkit"
)

func TestCompressionAndReplicationReachTheBrokers(t *testing.T) {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(3), kfake.SeedTopics(1, "in", "out"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(brokers.Close)
	kafka := testkit.KafkaAt(t, brokers.ListenAddrs()...)
	kafka.Produce("in", testkit.Record(0, "", fmt.Sprintf(`{"text":%q}`, strings.Repeat("ha", 500))))
	pipeline, err := garnish.Parse(fmt.Appendf(nil, `kafka: {brokers: %q, compression: zstd, replication: 2}
inputs: {in: {topic: in}}
outputs: {out: {topic: out}}`, kafka.Brokers[0]), filepath.Join(t.TempDir(), "copy.yaml"))
	kafka.Must(err)
	_, err = pipeline.Run(t.Context(), garnish.Options{UntilEnd: true, Logger: slog.New(slog.DiscardHandler)})
	kafka.Must(err)

	const zstd = 4 // in a batch's attributes
	if codec := kafka.Committed("out", 1)[0].Attrs.CompressionType(); codec != zstd {
		t.Errorf("the output has codec %d", codec)
	}
	topics, err := kafka.Admin.ListTopics(t.Context(), "copy-changelog")
	kafka.Must(err)
	if replicas := topics["copy-changelog"].Partitions.NumReplicas(); replicas != 2 {
		t.Errorf("the changelog has %d replicas", replicas)
	}
}
