package kinesis

import (
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/testkit/awstest"
)

func newSource(t *testing.T, settings config.Kinesis, start event.Time) *Source {
	t.Helper()
	s, err := New(settings, start)
	if err != nil {
		t.Fatal(err)
	}
	s.pause = 0
	return s
}

// aggregate packs records as the Kinesis Producer Library does.
func aggregate(records ...string) string {
	message := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), "key")
	for _, data := range records {
		record := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), 0)
		record = protowire.AppendString(protowire.AppendTag(record, 3, protowire.BytesType), data)
		message = protowire.AppendBytes(protowire.AppendTag(message, 3, protowire.BytesType), record)
	}
	sum := md5.Sum(message)
	return "\xf3\x89\x9a\xc2" + string(message) + string(sum[:])
}

func TestAStreamKeepsTheContractOfASource(t *testing.T) {
	connectortest.TestSource(t, func(t *testing.T) connectortest.Source {
		stream := awstest.NewStream(t, 4)
		return connectortest.Source{
			New: func() connector.Source {
				return newSource(t, config.Kinesis{Stream: "s", Endpoint: stream.Endpoint}, event.MinTime)
			},
			Add: func(events []connectortest.Event) {
				for i, group := range slices.Collect(slices.Chunk(events, 5)) {
					var texts []string
					for _, e := range group {
						texts = append(texts, string(e.JSON()))
					}
					if i%3 == 0 {
						texts = []string{aggregate(texts...)}
					}
					stream.Put(i%4, texts...)
				}
				stream.Trouble(awstest.Empty, "ProvisionedThroughputExceededException", "ExpiredIteratorException", awstest.Empty)
			},
		}
	})
}

// consumer keeps positions from one run to the next, as the engine does.
type consumer struct {
	*awstest.Stream
	t         *testing.T
	start     event.Time
	positions map[string][]byte
}

func newConsumer(t *testing.T, shards int) *consumer {
	t.Parallel()
	return &consumer{Stream: awstest.NewStream(t, shards), t: t, start: event.MinTime, positions: map[string][]byte{}}
}

func (c *consumer) source() *Source {
	return newSource(c.t, config.Kinesis{Stream: "s", Endpoint: c.Endpoint}, c.start)
}

// run reads all that is new. Parents are listed before their children.
func (c *consumer) run() (texts []string, err error) {
	s := c.source()
	names, err := s.Partitions(c.t.Context())
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		r, err := s.Open(c.t.Context(), name, c.positions[name])
		if err != nil {
			return texts, err
		}
		more, err := c.drain(name, r)
		texts = append(texts, more...)
		if err := errors.Join(err, r.Close()); err != nil {
			return texts, err
		}
	}
	return texts, nil
}

func (c *consumer) drain(name string, r connector.Reader) (texts []string, _ error) {
	for {
		records, err := r.Read(c.t.Context())
		done := errors.Is(err, io.EOF) || errors.Is(err, connector.ErrCaughtUp)
		if err != nil && !done {
			return texts, err
		}
		for _, record := range records {
			c.positions[name] = record.Position
			if record.JSON != nil {
				texts = append(texts, string(record.JSON))
			}
		}
		if done {
			return texts, nil
		}
	}
}

func (c *consumer) gets(want ...string) {
	c.t.Helper()
	if got, err := c.run(); err != nil || !slices.Equal(got, want) {
		c.t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

func (c *consumer) fails(want string) {
	c.t.Helper()
	got, err := c.run()
	_, passing := errors.AsType[*connector.OutageError](err)
	if got != nil || err == nil || passing || !strings.Contains(err.Error(), want) {
		c.t.Fatalf("got %q and %v, want a final error with %q", got, err, want)
	}
}

const lost = "may have expired before they were read"

func TestExpiredRecordsAreNeverSkipped(t *testing.T) {
	for name, meanwhile := range map[string]func(*consumer){
		"in a shard with a position":    func(c *consumer) { c.Put(0, "missed") },
		"in a shard that had no record": func(c *consumer) { c.Put(1, "missed") },
		"in a parent":                   func(c *consumer) { c.Put(0, "missed"); c.Merge(0, 1) },
		"in ancestors that are not named": func(c *consumer) {
			left, right := c.Split(c.Merge(0, 1))
			c.Put(left, "missed")
			c.Merge(left, right)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newConsumer(t, 2)
			c.Put(0, "a")
			c.gets("a")
			meanwhile(c)
			c.Pass(25 * time.Hour)
			c.fails(lost)
			c.Put(0, "later")
			c.fails(lost)
		})
	}
}

func TestExpiryOvertakesAReader(t *testing.T) {
	c := newConsumer(t, 1)
	s := c.source()
	r, err := s.Open(t.Context(), awstest.ShardID(0), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	c.Put(0, "a")
	if _, err := c.drain("", r); err != nil {
		t.Fatal(err)
	}
	c.Put(0, "missed")
	c.Pass(25 * time.Hour)
	c.Put(0, "later")
	if got, err := c.drain("", r); got != nil || err == nil || !strings.Contains(err.Error(), lost) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestQuietShardsAndFinishedParentsMayExpire(t *testing.T) {
	c := newConsumer(t, 3)
	c.Put(0, "a")
	c.Put(1, "b")
	child, _ := c.Split(0)
	c.Pass(20 * time.Hour)
	c.gets("a", "b")
	for range 3 {
		c.Pass(20 * time.Hour)
		c.gets()
	}
	c.Put(1, "c")
	c.Put(2, "d")
	c.Put(child, "e")
	c.gets("c", "d", "e")
}

func TestAFirstRunNeedsNoExpiredParent(t *testing.T) {
	c := newConsumer(t, 2)
	c.Put(0, "gone")
	child := c.Merge(0, 1)
	c.Pass(25 * time.Hour)
	c.Put(child, "a")
	c.gets("a")
	c.gets()
}

func TestARecreatedStreamIsRefused(t *testing.T) {
	c := newConsumer(t, 1)
	running := c.source()
	if _, err := running.Partitions(t.Context()); err != nil {
		t.Fatal(err)
	}
	c.gets()
	c.Recreate(1)
	c.Put(0, "a")
	c.fails("created again")
	running.now = func() time.Time { return time.Now().Add(2 * viewLife) }
	if _, err := running.Partitions(t.Context()); err == nil {
		t.Error("a running source has not noticed")
	}
}

func TestLatestIsSettledOnceAndByTheServicesClock(t *testing.T) {
	c := newConsumer(t, 2)
	c.start = event.MaxTime
	c.Pass(time.Hour)
	c.Put(0, "old")
	c.Pass(time.Minute)
	c.gets()
	c.Put(1, "a")
	child, _ := c.Split(1)
	c.Put(child, "b")
	c.Pass(time.Minute)
	c.gets("a", "b")
}

func TestStartAtATime(t *testing.T) {
	c := newConsumer(t, 1)
	c.Put(0, "old")
	c.start = event.TimeOf(c.Now().Add(time.Minute))
	c.Pass(time.Hour)
	c.Put(0, "a")
	c.gets("a")
}

func TestThrottlingThatLastsIsAnOutage(t *testing.T) {
	c := newConsumer(t, 1)
	c.Trouble(slices.Repeat([]string{"ProvisionedThroughputExceededException"}, maxSetbacks)...)
	_, err := c.run()
	if _, passing := errors.AsType[*connector.OutageError](err); !passing {
		t.Errorf("got %v", err)
	}
	c.Trouble("AccessDeniedException")
	c.fails("check the AWS credentials")
}

func TestAShardIsReadFiveTimesASecond(t *testing.T) {
	c := newConsumer(t, 1)
	c.Put(0, "a")
	c.Trouble(slices.Repeat([]string{awstest.Empty}, 6)...)
	s := c.source()
	s.pause = readPause
	r, err := s.Open(t.Context(), awstest.ShardID(0), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if got, err := c.drain("", r); err != nil || len(got) != 1 || c.TooFast() > 0 {
		t.Errorf("got %q and %v, with %d reads too many", got, err, c.TooFast())
	}
}

func TestRepliesShrinkForLargeRecordsAndManyShards(t *testing.T) {
	for _, c := range []struct{ shards, recordBytes, want int }{{1, 200, 10_000}, {1, 1 << 20, 2}, {1000, 1 << 10, 256}} {
		if got := (&cursor{recordBytes: c.recordBytes}).limit(&view{open: c.shards}); got != c.want {
			t.Errorf("%+v: the limit is %d", c, got)
		}
	}
}

func TestNewerPositionsAreRefused(t *testing.T) {
	c := newConsumer(t, 1)
	c.positions[awstest.ShardID(0)] = []byte("2.x")
	c.fails("newer version")
	c.positions[streamPartition] = []byte(`{"v":2,"began":1}`)
	delete(c.positions, awstest.ShardID(0))
	c.fails("newer version")
}

func FuzzUnpack(f *testing.F) {
	f.Add(aggregate(`{"a":1}`, ""), `{}`)
	f.Add("\xf3\x89\x9a\xc2", "")
	f.Fuzz(func(t *testing.T, first, second string) {
		if len(unpack([]byte(first))) == 0 {
			t.Error("a record has vanished")
		}
		valuesOf([]byte(first), recordsField)
		packed := aggregate(first, second)
		if got := fmt.Sprintf("%q", unpack([]byte(packed))); got != fmt.Sprintf("%q", []string{first, second}) {
			t.Errorf("unpacked %s", got)
		}
		if got := unpack([]byte(packed + "x")); len(got) != 1 {
			t.Errorf("a wrong checksum gives %q", got)
		}
	})
}

func FuzzPosition(f *testing.F) {
	f.Add("1.r.4959.3.1700000000000")
	f.Add("1.q..0.-5")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parsePosition([]byte(text))
		if err != nil {
			return
		}
		if again, err := parsePosition(p.appendTo(nil)); err != nil || again != p {
			t.Errorf("%+v comes back as %+v: %v", p, again, err)
		}
	})
}
