package kinesis

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"example.com/garnish/connector"
)

// viewLife is how often the shards are listed, beside when one ends.
const viewLife = 5 * time.Second

// view is the stream at one moment. It does not change.
type view struct {
	taken     time.Time     // before the first request
	skew      time.Duration // by which the service's clock is ahead of ours
	identity  identity
	retention time.Duration
	shards    map[string]shard
	open      int      // how many of those take records
	expired   []string // the parents that they name, and that are gone
}

// identity tells a stream from earlier ones of its name.
type identity struct {
	ARN     string `json:"arn"`
	Created int64  `json:"created"` // in Unix milliseconds
}

type shard struct {
	parents []string
	last    string // no sequence number in it is greater; "" while it is open
}

func (v *view) serverTime(ours time.Time) time.Time { return ours.Add(v.skew) }

// hasListedParent reports whether a shard is younger than the retention.
func (v *view) hasListedParent(id string) bool {
	return slices.ContainsFunc(v.shards[id].parents, v.has)
}

func (v *view) has(id string) bool {
	_, listed := v.shards[id]
	return listed
}

func (v *view) hasChildOf(id string) bool {
	for _, other := range v.shards {
		if slices.Contains(other.parents, id) {
			return true
		}
	}
	return false
}

// viewSince returns a view that was taken no earlier than a time.
func (s *Source) viewSince(ctx context.Context, since time.Time) (*view, error) {
	s.listing.Lock()
	defer s.listing.Unlock()
	last := s.view.Load()
	if last != nil && !last.taken.Before(since) {
		return last, nil
	}
	v, err := s.summarize(ctx)
	if err != nil {
		return nil, err
	}
	if last != nil && last.identity != v.identity {
		return nil, s.errRecreated()
	}
	if err := s.listShards(ctx, v); err != nil {
		return nil, err
	}
	s.view.Store(v)
	return v, nil
}

func (s *Source) summarize(ctx context.Context) (*view, error) {
	v := &view{taken: s.now()}
	reply, err := s.api.DescribeStreamSummary(ctx, &kinesis.DescribeStreamSummaryInput{StreamName: s.name, StreamARN: s.arn})
	if err != nil {
		return nil, s.describe(ctx, err)
	}
	summary := reply.StreamDescriptionSummary
	if summary == nil {
		return nil, fmt.Errorf("%s: the reply does not describe a stream; check kinesis.endpoint", s.title)
	}
	if summary.StreamStatus == types.StreamStatusCreating {
		return nil, &connector.OutageError{Err: fmt.Errorf("%s is still being created", s.title)}
	}
	v.identity = identity{ARN: aws.ToString(summary.StreamARN), Created: aws.ToTime(summary.StreamCreationTimestamp).UnixMilli()}
	const leastHours = 24
	v.retention = time.Duration(max(aws.ToInt32(summary.RetentionPeriodHours), leastHours)) * time.Hour
	if stamped, ok := middleware.GetServerTime(reply.ResultMetadata); ok {
		v.skew = skewOf(stamped, v.taken, s.now())
	}
	return v, nil
}

// skewOf takes the Date of a reply, which is in whole seconds. Our own clock is more
// precise, so it stands unless that shows it to be wrong.
func skewOf(stamped, asked, answered time.Time) time.Duration {
	if stamped.After(answered) || stamped.Before(asked.Add(-2*time.Second)) {
		return stamped.Sub(answered)
	}
	return 0
}

func (s *Source) listShards(ctx context.Context, v *view) error {
	v.shards = map[string]shard{}
	input := &kinesis.ListShardsInput{StreamName: s.name, StreamARN: s.arn}
	for more := true; more; {
		page, err := s.api.ListShards(ctx, input)
		if err != nil {
			return s.describe(ctx, err)
		}
		for _, listed := range page.Shards {
			v.shards[aws.ToString(listed.ShardId)] = shardOf(listed)
		}
		input = &kinesis.ListShardsInput{NextToken: page.NextToken, StreamARN: s.arn} // a name is refused beside a token
		more = aws.ToString(page.NextToken) != ""
	}
	for _, listed := range v.shards {
		if listed.last == "" {
			v.open++
		}
		v.expired = append(v.expired, slices.DeleteFunc(slices.Clone(listed.parents), v.has)...)
	}
	slices.Sort(v.expired)
	v.expired = slices.Compact(v.expired)
	return nil
}

func shardOf(listed types.Shard) (s shard) {
	for _, parent := range []*string{listed.ParentShardId, listed.AdjacentParentShardId} {
		if aws.ToString(parent) != "" {
			s.parents = append(s.parents, *parent)
		}
	}
	if listed.SequenceNumberRange != nil {
		s.last = aws.ToString(listed.SequenceNumberRange.EndingSequenceNumber)
	}
	return s
}
