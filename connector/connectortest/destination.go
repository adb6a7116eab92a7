package connectortest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"

	"example.com/garnish/connector"
)

// Destination is a service that starts empty, and the way to deliver to it.
type Destination struct {
	// New returns a destination for the service, as a program that has just started would make it.
	New func() connector.Destination
	// Visible returns all the events that a consumer of the service sees now, in any order.
	Visible func() [][]byte
	// AtLeastOnce is for a service that cannot know a repeat. Events may then be seen more than once.
	AtLeastOnce bool
	// Replaces says that an event takes the place of an earlier one with its ID.
	Replaces bool
	// Refused, unless it is nil, is an event that the service will never take.
	Refused []byte
}

// TestDestination checks a destination through repeats, deliveries that are cut short,
// zombies that bring a shipment late or at the same time, and refused events.
func TestDestination(t *testing.T, setUp func(t *testing.T) Destination) {
	t.Helper()
	runChecks(t, destinationChecks, setUp)
}

// Batches is a shipment's events in memory.
type Batches []connector.Batch

// Len implements [connector.Batches].
func (b Batches) Len() int { return len(b) }

// Read implements [connector.Batches].
func (b Batches) Read(number int, buffer []byte) (connector.Batch, error) {
	return append(buffer[:0], b[number]...), nil
}

var destinationChecks = []check[Destination]{
	deliveries("shipments arrive whole", func(c *courier) error {
		return c.deliver(c.pack(), c.pack(), c.pack())
	}),
	deliveries("a shipment that cannot be resumed arrives too", func(c *courier) error {
		shipment := c.pack()
		shipment.Resumable = false
		return c.deliver(shipment)
	}),
	deliveries("a repeat doubles nothing, however late", func(c *courier) error {
		first := c.pack()
		second := c.pack()
		return c.deliver(first, first, second, first, second)
	}),
	deliveries("a delivery that was cut short is finished by the next", func(c *courier) error {
		shipment := c.pack()
		broken := shipment
		broken.Batches = lastUnreadable{shipment.Batches}
		if c.deliver(broken) == nil {
			return errors.New("a batch could not be read, and Deliver succeeded")
		}
		return c.deliver(shipment)
	}),
	deliveries("a zombie and its successor deliver at once", func(c *courier) error {
		first := c.pack()
		second := c.pack()
		return together(func(int) error { return c.deliver(first, second) })
	}),
	deliveries("senders do not disturb each other", func(c *courier) error {
		var shipments [goroutines]connector.Shipment
		for i := range shipments {
			shipments[i] = c.pack()
			shipments[i].Sender = rand.Text()
			shipments[i].Sequence = 1
		}
		return together(func(number int) error { return c.deliver(shipments[number]) })
	}),
	deliveries("a zombie's late shipment undoes no later one", checkReplacement),
	deliveries("a refused event is reported, also on a repeat, and its neighbours arrive", checkRefusal),
}

func checkReplacement(c *courier) error {
	if !c.fixture.Replaces {
		return nil
	}
	first := c.pack()
	c.want = nil
	c.lastID = 0
	c.edition = "later"
	return c.deliver(first, c.pack(), first)
}

func checkRefusal(c *courier) error {
	if c.fixture.Refused == nil {
		return nil
	}
	shipment := c.pack()
	batches := shipment.Batches.(Batches)
	batches[1] = slices.Concat(c.fixture.Refused, []byte("\n"), batches[1])
	if err := c.deliver(shipment); !errors.Is(err, errNoRefusals) {
		return fmt.Errorf("the error of Refuse was not returned; got %v", err) //nolint:errorlint // It may be nil.
	}
	for range 2 {
		var refused []string
		err := retry(c.ctx, func() error {
			var mu sync.Mutex
			refused = nil
			shipment.Refuse = func(event []byte, _ error) error {
				mu.Lock()
				defer mu.Unlock()
				refused = append(refused, string(event))
				return nil
			}
			return c.try(shipment)
		})
		if err != nil {
			return err
		}
		if !slices.Equal(refused, []string{string(c.fixture.Refused)}) {
			return fmt.Errorf("refused %q, and should have refused %s", refused, c.fixture.Refused)
		}
	}
	return nil
}

// courier plays a task, which makes a new destination for each delivery.
type courier struct {
	ctx      context.Context //nolint:containedctx // It is the check's lifetime.
	fixture  Destination
	sender   string
	sequence int64
	lastID   int
	edition  string
	want     []Event
}

func deliveries(name string, play func(*courier) error) check[Destination] {
	return check[Destination]{name, func(ctx context.Context, fixture Destination) error {
		c := &courier{ctx: ctx, fixture: fixture, sender: rand.Text(), sequence: 1 << 50, edition: "first"}
		if err := play(c); err != nil {
			return err
		}
		return c.verify()
	}}
}

var errNoRefusals = errors.New("the pipeline has no on_error output")

// pack returns the next shipment, whose events are to be seen in the end.
func (c *courier) pack() connector.Shipment {
	batches := make(Batches, 3)
	for i := range batches {
		for range eventsPerWrite {
			c.lastID++
			event := newEvent(c.lastID, c.edition)
			c.want = append(c.want, event)
			batches[i] = append(append(batches[i], event.JSON()...), '\n')
		}
	}
	c.sequence += 1000
	refuse := func(_ []byte, reason error) error { return fmt.Errorf("%w: %w", errNoRefusals, reason) }
	return connector.Shipment{Sender: c.sender, Sequence: c.sequence, Resumable: true, Batches: batches, Refuse: refuse, Retry: retry}
}

func (c *courier) deliver(shipments ...connector.Shipment) error {
	for _, shipment := range shipments {
		if err := retry(c.ctx, func() error { return c.try(shipment) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *courier) try(shipment connector.Shipment) error {
	destination := c.fixture.New()
	if closer, ok := destination.(io.Closer); ok {
		defer closer.Close()
	}
	return destination.Deliver(c.ctx, shipment)
}

func (c *courier) verify() error {
	var visible []Event
	for _, text := range c.fixture.Visible() {
		event, err := parseEvent(text)
		if err != nil {
			return err
		}
		if !c.fixture.AtLeastOnce || !slices.Contains(visible, event) {
			visible = append(visible, event)
		}
	}
	return compare(visible, c.want)
}

type lastUnreadable struct{ connector.Batches }

func (b lastUnreadable) Read(number int, buffer []byte) (connector.Batch, error) {
	if number == b.Len()-1 {
		return nil, errors.New("the batch cannot be read")
	}
	return b.Batches.Read(number, buffer)
}
