package redis

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
)

// Destination sets or deletes a key for each event. Each batch is one transaction,
// which also moves its sender's fence, so no repeat can put an older value back.
type Destination struct {
	server
	template config.Template
	digest   uint32 // of the template
	fields   []*event.Path
	ttl      time.Duration
}

// NewDestination connects to nothing.
func NewDestination(settings config.RedisKeys) (*Destination, error) {
	s, err := newServer(settings.URL)
	d := &Destination{server: s, template: config.ParseTemplate(settings.Key), ttl: settings.TTL}
	d.digest = crc32.ChecksumIEEE([]byte(settings.Key))
	for _, name := range d.template.Names {
		d.fields = append(d.fields, event.ParsePath(name))
	}
	return d, err
}

// change sets a key or, with no value, deletes it.
type change struct {
	key   string
	value []byte
}

// Deliver implements connector.Destination.
func (d *Destination) Deliver(ctx context.Context, shipment connector.Shipment) error {
	var batch connector.Batch
	for number := range shipment.Batches.Len() {
		var err error
		batch, err = shipment.Batches.Read(number, batch)
		if err != nil {
			return err
		}
		changes, err := d.changesOf(batch, shipment.Refuse)
		if err != nil {
			return err
		}
		at := fence{Version: fenceVersion, Sequence: shipment.Sequence, Batch: number}
		err = shipment.Retry(ctx, func() error { return d.apply(ctx, shipment, at, changes) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Destination) changesOf(batch connector.Batch, refuse func([]byte, error) error) (changes []change, err error) {
	for text := range batch.All() {
		key, reason := d.keyOf(text)
		switch {
		case reason != nil:
			if err := refuse(text, reason); err != nil {
				return nil, err
			}
		case string(event.Member(text, config.Deleted)) == "true":
			changes = append(changes, change{key: key})
		default:
			changes = append(changes, change{key: key, value: text})
		}
	}
	return changes, nil
}

func (d *Destination) keyOf(text []byte) (string, error) {
	values := make([]string, len(d.fields))
	for i, field := range d.fields {
		value := field.In(text)
		if event.IsNull(value) {
			return "", fmt.Errorf("redis.key needs the field %s, which is missing or null", field)
		}
		if value[0] == '{' || value[0] == '[' {
			return "", fmt.Errorf("redis.key needs text or a number in the field %s, which is %s", field, event.KindOf(value))
		}
		values[i] = string(event.Text(value))
	}
	return d.template.Expand(values), nil
}

// apply needs no fence for a shipment that no other process can bring.
func (d *Destination) apply(ctx context.Context, shipment connector.Shipment, at fence, changes []change) error {
	if !shipment.Resumable {
		return explain(ctx, transact(ctx, d.client, func(commands redis.Pipeliner) { d.queue(ctx, commands, changes) }))
	}
	key := d.fenceKey(shipment.Sender)
	for {
		var stands fence
		err := d.client.Watch(ctx, func(tx *redis.Tx) (err error) {
			stands, err = readFence(ctx, tx, key)
			if err != nil || stands.Version > fenceVersion || !stands.isBefore(at) {
				return err
			}
			return transact(ctx, tx, func(commands redis.Pipeliner) {
				d.queue(ctx, commands, changes)
				at.queue(ctx, commands, key)
			})
		}, key)
		switch {
		case errors.Is(err, redis.TxFailedErr): // the fence has moved meanwhile
		case stands.Version > fenceVersion:
			return fmt.Errorf("the key %s is in format %d, and this version of Garnish reads up to %d; upgrade it", key, stands.Version, fenceVersion)
		case redis.HasErrorPrefix(err, "NOPERM"):
			return fmt.Errorf("%w; beside its own keys, the output must be allowed those that match %s*", err, fencePrefix)
		default:
			return explain(ctx, err)
		}
	}
}

// fenceKey differs between copies of one state that write other keys.
func (d *Destination) fenceKey(sender string) string {
	return fmt.Sprintf("%s%s-%08x", fencePrefix, sender, d.digest)
}

// transact returns why the server would not queue a command, which says more than that it aborted.
func transact(ctx context.Context, client redis.Cmdable, queue func(redis.Pipeliner)) error {
	commands := client.TxPipeline()
	queue(commands)
	queued, err := commands.Exec(ctx)
	for _, command := range queued {
		if cause := command.Err(); cause != nil && !redis.HasErrorPrefix(cause, "EXECABORT") {
			return cause
		}
	}
	return err
}

func (d *Destination) queue(ctx context.Context, commands redis.Pipeliner, changes []change) {
	for _, c := range changes {
		if c.value == nil {
			commands.Del(ctx, c.key)
		} else {
			commands.Set(ctx, c.key, c.value, d.ttl)
		}
	}
}
