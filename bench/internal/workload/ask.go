package workload

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/garnish/bench/internal/contest"
	"example.com/garnish/bench/internal/dataset"
)

const (
	askClients = 64
	askRate    = 50_000 // events a second, where they are paced
	// At full size the pipeline has this long to fill its state, and the clients then ask for askTime.
	askSettling = 2 * time.Second
	askTime     = 10 * time.Second
	askEvents   = 500_000
	// askBlock is how many events are written at once.
	askBlock = 250
)

var (
	askP50     = &contest.Figure{Heading: "p50 ms", Format: "%.1f"}
	askP99     = &contest.Figure{Heading: "p99 ms", Format: "%.1f", Range: true}
	askMax     = &contest.Figure{Heading: "Max ms", Format: "%.0f"}
	askAnswers = &contest.Figure{Heading: "Answers/s", Format: "%.0f"}
	askRefused = &contest.Figure{Heading: "Refused", Format: "%.0f"}
	askFed     = &contest.Figure{Heading: "Events/s meanwhile", Format: "%.0f"}
)

// ask has 64 clients question a durable pipeline, each again as soon as it has its answer.
// The pipeline is fed at a pace, or as fast as it reads.
var ask = Workload{
	OnDisk:  true,
	Data:    dataset.Spec{Events: askEvents, Users: 100_000, Kind: dataset.Cards},
	Results: func(dataset.Spec) int { return contest.Unchecked },
	Figures: []*contest.Figure{askP50, askP99, askMax, askAnswers, askRefused, askFed},
	Entries: func(ctx context.Context, s Setup) ([]contest.Contestant, []contest.Probe) {
		return []contest.Contestant{
			asking{s, askRate, featuresRequest}.contestant(ctx, "features"),
			asking{s, 0, featuresRequest}.contestant(ctx, "features-backlog"),
			asking{s, askRate, enrichRequest}.contestant(ctx, "enrich"),
		}, nil
	},
}

// asking is one kind of question to a pipeline that is fed at a rate, or at 0 without pause.
type asking struct {
	Setup
	rate    int
	request func(card int, event []byte) []byte
}

func featuresRequest(card int, _ []byte) []byte {
	return fmt.Appendf(nil, "GET /api/steps/features/features?key=%d HTTP/1.1\r\nHost: localhost\r\n\r\n", card)
}

func enrichRequest(_ int, event []byte) []byte {
	return fmt.Appendf(nil, "POST /api/enrich HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(event), event)
}

func (a asking) contestant(ctx context.Context, name string) contest.Contestant {
	return contest.Contestant{Name: name, Run: func(t *contest.Turn) error { return a.turn(ctx, t) }}
}

// turn has events go by their time of arrival, so that the features as of now are not empty.
func (a asking) turn(ctx context.Context, t *contest.Turn) error {
	text, err := os.ReadFile(a.events())
	if err != nil {
		return err
	}
	events := slices.Collect(bytes.Lines(text))
	address, err := freeAddress()
	if err != nil {
		return err
	}
	cmd, err := a.garnish(t, fmt.Sprintf(`inputs:
  events: {file: "-"}
steps:
  - features:
      key: %s
      compute:
        count: {fn: count, over: 24h}
        sum: {fn: sum, of: amount, over: 24h}
outputs:
  enriched: {file: %q}
`, a.Data.CardPath(), t.OutputFile()), "--state", stateDir(t), "--listen", address)
	if err != nil {
		return err
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	_, err = t.TimeDuring(ctx, cmd, os.Interrupt, func(ctx context.Context) error {
		for ctx.Err() == nil && !answers(ctx, "http://"+address+"/readyz") {
			pause(ctx, liveTick)
		}
		var fed atomic.Int64
		var feeder sync.WaitGroup
		feeder.Go(func() { a.feed(stdin, events, &fed) })
		defer feeder.Wait()
		defer stdin.Close()
		pause(ctx, a.scaledTime(askSettling))
		return a.measure(t, address, events, &fed)
	})
	return err
}

func (a asking) scaledTime(full time.Duration) time.Duration {
	return full * time.Duration(a.Data.Events) / askEvents
}

// feed writes the events again and again, until the pipe is closed.
func (a asking) feed(pipe io.Writer, events [][]byte, fed *atomic.Int64) {
	var blocks [][]byte
	for block := range slices.Chunk(events, askBlock) {
		blocks = append(blocks, bytes.Join(block, nil))
	}
	start := time.Now()
	for i := 0; ; i++ {
		if a.rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(fed.Load()) * time.Second / time.Duration(a.rate))))
		}
		block := blocks[i%len(blocks)]
		if _, err := pipe.Write(block); err != nil {
			return
		}
		fed.Add(int64(bytes.Count(block, []byte{'\n'})))
	}
}

func (a asking) measure(t *contest.Turn, address string, events [][]byte, fed *atomic.Int64) error {
	length := a.scaledTime(askTime)
	end := time.Now().Add(length)
	fedBefore := fed.Load()
	clients := make([]askClient, askClients)
	var all sync.WaitGroup
	for i := range clients {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		next := func() []byte { return a.request(random.IntN(a.Data.Users), events[random.IntN(len(events))]) }
		all.Go(func() { clients[i].err = clients[i].run(address, end, next) })
	}
	all.Wait()
	t.Record(askFed, float64(fed.Load()-fedBefore)/length.Seconds())
	var latencies []time.Duration
	var refused int
	for _, client := range clients {
		if client.err != nil {
			return client.err
		}
		latencies = append(latencies, client.latencies...)
		refused += client.refused
	}
	if len(latencies) == 0 {
		return errors.New("no question was answered; raise -scale")
	}
	slices.Sort(latencies)
	t.Record(askP50, percentileMillis(latencies, 50))
	t.Record(askP99, percentileMillis(latencies, 99))
	t.Record(askMax, percentileMillis(latencies, 100))
	t.Record(askAnswers, float64(len(latencies))/length.Seconds())
	t.Record(askRefused, float64(refused))
	return nil
}

// askClient keeps one connection. It shares the cores with Garnish, and so does without http.Client.
type askClient struct {
	latencies []time.Duration
	refused   int
	err       error
}

func (c *askClient) run(address string, end time.Time, next func() []byte) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	var body bytes.Buffer
	for time.Now().Before(end) {
		request := next()
		began := time.Now()
		if _, err := conn.Write(request); err != nil {
			return err
		}
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		body.Reset()
		_, err = body.ReadFrom(reply.Body)
		if err := errors.Join(err, reply.Body.Close()); err != nil {
			return err
		}
		c.latencies = append(c.latencies, time.Since(began))
		switch {
		case reply.StatusCode != http.StatusOK:
			c.refused++
		case !bytes.Contains(body.Bytes(), []byte(`"features":{"count":`)):
			return fmt.Errorf("an answer has no features: %s", &body)
		}
	}
	return nil
}
