package kafka

import (
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/internal/config"
)

func TestSilentBrokerIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := kgo.Dialer(func(context.Context, string, string) (net.Conn, error) {
			client, broker := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, broker) }() // until the client hangs up
			return client, nil
		})
		var said strings.Builder
		c := &Cluster{Config: new(config.Kafka), options: []kgo.Opt{silent}, log: slog.New(slog.NewTextHandler(&said, nil))}
		var err error
		c.Client, err = c.NewClient(kgo.RequestRetries(2))
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		f := &fetcher{cluster: c, topic: Metadata{Name: "orders"}, numbers: []int32{0}, next: []int64{0}}
		if err := f.start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Minute)
		f.stop()
		if !strings.Contains(said.String(), "waiting for topic orders") {
			t.Errorf("the log has %q", &said)
		}
	})
}
