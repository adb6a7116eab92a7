package kinesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"example.com/garnish/connector"
	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/connect/amazon"
)

const (
	// Replies share a budget. Five of the smallest a second carry more than a shard can be given.
	allRepliesBytes = 64 << 20
	minReplyBytes   = 256 << 10
	maxReplyBytes   = 2 << 20
	// guessedRecordBytes stands until records have been seen.
	guessedRecordBytes = 16 << 10
	maxLimit           = 10_000

	// maxSetbacks is how many throttles or expired iterators in a row make an outage.
	maxSetbacks = 4
	// quietInterval is how often a shard without records gets a newer position.
	quietInterval = 10 * time.Minute
)

var errEmpty = errors.New("the record is empty")

// cursor moves through one shard.
//
// A new iterator starts at the last record that was read, and not after it. That the
// record is still there proves that none behind it has expired.
type cursor struct {
	*Source
	shard    string
	at       position
	iterator *string // nil if a new one is needed
	unproven bool    // the iterator has yet to deliver the record of the position

	recordBytes int       // the mean of the last reply
	due         time.Time // of the next request
}

func newCursor(s *Source, shard string, at position) *cursor {
	return &cursor{Source: s, shard: shard, at: at, recordBytes: guessedRecordBytes}
}

// next is connector.Reader's Read. It goes through the empty stretches of a shard.
func (c *cursor) next(ctx context.Context) ([]connector.Record, error) {
	for c.at.state != ended {
		records, err := c.step(ctx)
		if len(records) > 0 || err != nil {
			return records, err
		}
	}
	return nil, io.EOF
}

// step takes in one reply.
func (c *cursor) step(ctx context.Context) ([]connector.Record, error) {
	v := c.view.Load()
	asked := v.serverTime(c.now())
	limit := c.limit(v)
	reply, err := c.getRecords(ctx, limit)
	if err != nil {
		return nil, err
	}
	if c.unproven && len(reply.Records) > 0 {
		if compareSequences(aws.ToString(reply.Records[0].SequenceNumber), c.at.sequence) > 0 {
			return nil, c.errLost(v)
		}
		c.unproven = false
	}
	records := c.take(reply.Records)
	c.iterator = reply.NextShardIterator
	atTip := aws.ToInt64(reply.MillisBehindLatest) == 0 && len(reply.Records) < limit
	last := v.shards[c.shard].last
	// Some providers have a next iterator even for a closed shard.
	hasLast := atTip && len(reply.Records) == 0 && last != "" && compareSequences(c.at.sequence, last) >= 0
	hasEnded := aws.ToString(c.iterator) == "" || hasLast
	switch {
	case c.unproven && (hasEnded || atTip && c.isBeyondRetention(c.at.time)):
		return nil, c.errLost(v)
	case hasEnded:
		return append(records, c.mark(ended, asked)), cmp.Or(c.findChildren(ctx, reply.ChildShards), io.EOF)
	case !atTip:
		if len(records) > 0 && c.isBeyondRetention(c.at.time) {
			c.iterator = nil // expiry may overtake us
		}
		return records, nil
	case !c.unproven && asked.Sub(c.at.time) > quietInterval:
		records = append(records, c.mark(quiet, asked))
	}
	return records, connector.ErrCaughtUp
}

func (c *cursor) limit(v *view) int {
	replyBytes := min(max(allRepliesBytes/max(v.open, 1), minReplyBytes), maxReplyBytes)
	return min(max(replyBytes/c.recordBytes, 2), maxLimit)
}

// take returns the events that follow the position, and moves it past them.
func (c *cursor) take(arrived []types.Record) []connector.Record {
	const overheadBytes = 200 // of a record, beside its data
	records := make([]connector.Record, 0, len(arrived))
	var positions []byte
	size := 0
	for _, record := range arrived {
		size += len(record.Data) + overheadBytes
		at := position{state: reading, sequence: aws.ToString(record.SequenceNumber), time: aws.ToTime(record.ApproximateArrivalTimestamp)}
		events := unpack(record.Data)
		for i := c.countTaken(at.sequence, len(events)); i < len(events); i++ {
			at.taken = (i + 1) % len(events)
			start := len(positions)
			positions = at.appendTo(positions)
			records = append(records, newRecord(events[i], positions[start:], at.time))
			c.at = at
		}
	}
	if len(records) > 0 {
		c.recordBytes = size / len(arrived)
	}
	return records
}

// countTaken returns how many of a record's events lie before the position.
func (c *cursor) countTaken(sequence string, events int) int {
	order := compareSequences(sequence, c.at.sequence)
	switch {
	case order > 0 || c.at.sequence == "":
		return 0
	case order == 0 && c.at.taken > 0:
		return c.at.taken
	}
	return events
}

func newRecord(data, position []byte, arrived time.Time) connector.Record {
	record := connector.Record{JSON: data, Position: position, Time: arrived}
	if len(data) == 0 {
		record.Err = errEmpty
	}
	return record
}

// mark returns a record that only moves the position.
func (c *cursor) mark(reached state, at time.Time) connector.Record {
	c.at.state = reached
	c.at.time = at
	return connector.Record{Position: c.at.appendTo(nil)}
}

// findChildren keeps a shard from ending before they are listed, or time would pass their events.
func (c *cursor) findChildren(ctx context.Context, children []types.ChildShard) error {
	isListed := func(v *view) bool {
		for _, child := range children {
			if !v.has(aws.ToString(child.ShardId)) {
				return false
			}
		}
		return v.hasChildOf(c.shard)
	}
	if isListed(c.view.Load()) {
		return nil
	}
	v, err := c.viewSince(ctx, c.now())
	if err == nil && len(children) > 0 && !isListed(v) {
		return &connector.OutageError{Err: fmt.Errorf("%s does not list the children of this shard yet", c.title)}
	}
	return err
}

// getRecords gets over throttling and expired iterators.
func (c *cursor) getRecords(ctx context.Context, limit int) (*kinesis.GetRecordsOutput, error) {
	for setbacks := 1; ; setbacks++ {
		if !wait.For(ctx, time.Until(c.due)) {
			return nil, ctx.Err()
		}
		reply, err := c.request(ctx, limit)
		c.due = time.Now().Add(c.pause)
		switch {
		case amazon.IsThrottle(err):
			c.due = time.Now().Add(c.pause << setbacks)
		case amazon.HasCode(err, "ExpiredIteratorException"):
			c.iterator = nil
		case amazon.HasCode(err, "ResourceNotFoundException", "InvalidArgumentException"):
			return nil, c.explain(ctx, err)
		default:
			return reply, err
		}
		if setbacks == maxSetbacks {
			return nil, &connector.OutageError{Err: err, RetryAfter: time.Until(c.due)}
		}
	}
}

func (c *cursor) request(ctx context.Context, limit int) (*kinesis.GetRecordsOutput, error) {
	if err := c.requests.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.requests.Release(1)
	if c.iterator == nil {
		if err := c.seek(ctx); err != nil {
			return nil, err
		}
	}
	once := func(o *kinesis.Options) { o.RetryMaxAttempts = 1 } // the SDK's retries would break the pace
	reply, err := c.api.GetRecords(ctx, &kinesis.GetRecordsInput{StreamARN: c.arn, ShardIterator: c.iterator, Limit: new(int32(limit))}, once)
	if err != nil {
		return nil, c.describe(ctx, err)
	}
	return reply, nil
}

// seek gets an iterator for the position.
func (c *cursor) seek(ctx context.Context) error {
	first := c.beginning.Load()
	v := c.view.Load()
	input := &kinesis.GetShardIteratorInput{StreamName: c.name, StreamARN: c.arn, ShardId: &c.shard}
	c.unproven = false
	switch {
	case c.at.state == unread && c.isBeyondRetention(first.Began) && !v.hasListedParent(c.shard):
		return c.errLost(v)
	case c.at.state == quiet && c.at.sequence == "" && c.isBeyondRetention(c.at.time):
		return c.errLost(v)
	case c.at.sequence == "" && first.From.IsZero():
		input.ShardIteratorType = types.ShardIteratorTypeTrimHorizon
	case c.at.sequence == "":
		input.ShardIteratorType = types.ShardIteratorTypeAtTimestamp
		input.Timestamp = &first.From
	default:
		input.ShardIteratorType = types.ShardIteratorTypeAtSequenceNumber
		input.StartingSequenceNumber = &c.at.sequence
		c.unproven = c.at.state != quiet || c.isBeyondRetention(c.at.time)
	}
	reply, err := c.api.GetShardIterator(ctx, input)
	if err != nil {
		return c.describe(ctx, err)
	}
	c.iterator = reply.ShardIterator
	return nil
}

// isBeyondRetention reports whether a record that arrived at a time may have expired.
func (c *cursor) isBeyondRetention(arrived time.Time) bool {
	v := c.view.Load()
	return v.serverTime(c.now()).Sub(arrived) > v.retention
}

// explain finds out why the service no longer knows the shard or the position.
func (c *cursor) explain(ctx context.Context, refusal error) error {
	v, err := c.viewSince(ctx, c.now())
	switch {
	case err != nil:
		return err
	case !v.has(c.shard) || c.unproven:
		return fmt.Errorf("%w (%w)", c.errLost(v), refusal)
	}
	return refusal
}
