package lake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/semaphore"

	"example.com/garnish/connector"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/data/partition"
	"example.com/garnish/internal/format/inferred"
)

// A schema is guessed from the first events of some batches, spread over the shipment.
const (
	sampledBatches = 32
	sampledBytes   = 128 << 10
)

// Limits of the memory in which one core holds events.
const (
	minHeldBytes = 1 << 20
	maxHeldBytes = 32 << 20
)

// events yields JSON objects, each valid until the next. An error is the last thing yielded.
type events = iter.Seq2[[]byte, error]

// converter turns shipments into segments, partition by partition. Any number of tasks may share it.
type converter struct {
	format       Format
	pattern      *partition.Pattern // nil if there is one partition
	projection   *projection        // nil unless Parquet has chosen columns
	segmentBytes int64              // of JSON, at most
	heldBytes    int                // by each core
	memory       *semaphore.Weighted
}

func newConverter(format Format, pattern *partition.Pattern, fileBytes int64) *converter {
	allowed := debug.SetMemoryLimit(-1) / 16 // slices and compression take a few times what is held
	held := min(max(allowed, minHeldBytes), maxHeldBytes)
	cores := min(max(allowed/held, 1), int64(runtime.GOMAXPROCS(0)))
	c := &converter{format: format, pattern: pattern, segmentBytes: fileBytes, heldBytes: int(held), memory: semaphore.NewWeighted(cores * held)}
	if format.isParquet() && format.Columns != nil {
		c.projection = newProjection(format.Columns)
	}
	return c
}

// convert scatters a shipment and calls write, which may fail with errMisfit too. It starts with the
// schema that a sample suggests. If an event does not fit, it observes them all and tries again.
// So it widens schema, also for the events of older, which may be nil.
func (c *converter) convert(ctx context.Context, shipment connector.Shipment, schema *inferred.Schema, older events, write func(*conversion) error) error {
	if c.projection != nil {
		schema.Select(c.projection.names)
	}
	batchBytes, err := c.sample(shipment.Batches, schema)
	if err != nil {
		return err
	}
	var vettedHeader []string
	for {
		attempt := &conversion{converter: c, codec: c.format.codec(schema), vettedHeader: vettedHeader}
		attempt.findsRepeats = c.format.isParquet() && c.projection == nil && !schema.Root.Repeats && !schema.Overflows
		err := attempt.run(ctx, shipment.Batches, batchBytes, write)
		if !errors.Is(err, errMisfit) || vettedHeader != nil {
			return err
		}
		before := schema.Encode()
		if err := survey(ctx, schema, older, c.accepted(shipment)); err != nil {
			return err
		}
		switch {
		case !bytes.Equal(before, schema.Encode()):
		case c.format.isDelimited():
			vettedHeader = schema.Paths()
		default:
			return err
		}
	}
}

// sample returns the usual size of a batch.
func (c *converter) sample(batches connector.Batches, schema *inferred.Schema) (batchBytes int, err error) {
	var batch connector.Batch
	count := min(batches.Len(), sampledBatches)
	total := 0
	r := c.newRouter(nil)
	var projected []byte
	for i := range count {
		batch, err = batches.Read(i*(batches.Len()-1)/max(count-1, 1), batch)
		if err != nil {
			return 0, err
		}
		total += len(batch)
		left := sampledBytes
		for object := range batch.All() {
			if left < 0 || !c.format.hasSchema() {
				break
			}
			left -= len(object)
			if _, err := r.route(object); err == nil {
				schema.Observe(c.projection.apply(&projected, object))
			}
		}
	}
	return total/max(count, 1) + 1, nil
}

// accepted yields the events that have a partition, with the chosen columns.
func (c *converter) accepted(shipment connector.Shipment) events {
	return func(yield func([]byte, error) bool) {
		r := c.newRouter(nil)
		var projected []byte
		for object, err := range shipment.Events() {
			if err != nil {
				yield(nil, err)
				return
			}
			if _, refusal := r.route(object); refusal == nil && !yield(c.projection.apply(&projected, object), nil) {
				return
			}
		}
	}
}

func survey(ctx context.Context, schema *inferred.Schema, sources ...events) error {
	for _, source := range sources {
		if source == nil {
			continue
		}
		for object, err := range source {
			if err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			schema.Observe(object)
		}
	}
	return nil
}

// refuse reports the events that a conversion leaves out. It is a pass of its own, since a
// conversion may start over, and a repeat needs none.
func (c *converter) refuse(shipment connector.Shipment, vettedHeader []string) error {
	r := c.newRouter(vettedHeader)
	for object, err := range shipment.Events() {
		if err != nil {
			return err
		}
		_, refusal := r.route(object)
		if refusal == nil {
			continue
		}
		if err := shipment.Refuse(object, refusal); err != nil {
			return err
		}
	}
	return nil
}

// router finds the partitions of events, for one goroutine.
type router struct {
	pattern *partition.Pattern
	vet     func(dst, object []byte) (row []byte, leftOut string) // nil unless some fields can have no column
	// isChecked says that an event with a name twice will be a misfit, so its partition does not matter.
	isChecked bool
	name      []byte
}

func (c *converter) newRouter(vettedHeader []string) *router {
	r := &router{pattern: c.pattern}
	if vettedHeader != nil {
		r.vet = c.format.rowEncoder(vettedHeader).Append
	}
	return r
}

// route returns a name that is valid until the next call, or the reason for a refusal.
func (r *router) route(object []byte) (name []byte, err error) {
	if r.vet != nil {
		var leftOut string
		r.name, leftOut = r.vet(r.name[:0], object)
		if leftOut != "" {
			return nil, fmt.Errorf("the field %q cannot have a column, as there are too many or another has its path; list the output's columns, or write JSON Lines", leftOut)
		}
	}
	if r.pattern == nil {
		return nil, nil
	}
	if r.isChecked {
		r.name, err = r.pattern.AppendLikelyPartition(r.name[:0], object)
		if err == nil {
			return r.name, nil
		}
	}
	r.name, err = r.pattern.AppendPartition(r.name[:0], object)
	return r.name, err
}

// projection makes an object that has a top-level field for each chosen path.
type projection struct {
	names  []string
	quoted [][]byte
	picker *event.Picker
}

func newProjection(columns []string) *projection {
	p := &projection{}
	var paths []*event.Path
	for _, name := range columns {
		if !slices.Contains(p.names, name) {
			p.names = append(p.names, name)
			p.quoted = append(p.quoted, event.AppendString(nil, name))
			paths = append(paths, event.ParsePath(name))
		}
	}
	p.picker = event.NewPicker(paths)
	return p
}

// apply returns the object itself if p is nil, and else one in the buffer.
func (p *projection) apply(buffer *[]byte, object []byte) []byte {
	if p == nil {
		return object
	}
	*buffer = append((*buffer)[:0], '{')
	for i, value := range p.picker.In(object) {
		if value == nil {
			value = event.Null
		}
		*buffer = event.AppendMember(*buffer, p.quoted[i], value)
	}
	*buffer = append(*buffer, '}')
	return *buffer
}
