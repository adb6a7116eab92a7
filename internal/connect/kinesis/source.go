// Package kinesis reads a stream of Amazon Kinesis as a connector.Source.
//
// Each shard is a partition, which follows its parents. One more partition, with no
// records, comes before them all. Its position is the [beginning].
package kinesis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"golang.org/x/sync/semaphore"

	"example.com/garnish/connector"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/connect/amazon"
	"example.com/garnish/internal/data/event"
)

// PollInterval leaves most of a quiet shard's five reads a second to its other consumers.
const PollInterval = 500 * time.Millisecond

const (
	streamPartition = "stream"
	// readPause, from a reply to the next request, keeps within five reads a second.
	readPause   = 200 * time.Millisecond
	maxRequests = 64
)

// Source implements connector.Live and connector.Branching.
type Source struct {
	api       *kinesis.Client
	title     string
	name, arn *string // one is nil
	start     event.Time
	requests  *semaphore.Weighted // for records, of all shards

	// Tests change these.
	pause time.Duration
	now   func() time.Time

	listing   sync.Mutex // held while the view is renewed
	view      atomic.Pointer[view]
	beginning atomic.Pointer[beginning] // nil until a partition is opened
}

// New connects to nothing. Start is what config.StartTime returns.
func New(settings config.Kinesis, start event.Time) (*Source, error) {
	s := &Source{
		title: "stream " + settings.Stream, name: &settings.Stream, start: start,
		requests: semaphore.NewWeighted(maxRequests), pause: readPause, now: time.Now,
	}
	if parsed, err := arn.Parse(settings.Stream); err == nil {
		s.name, s.arn = nil, &settings.Stream
		settings.Region = parsed.Region
	}
	cfg, err := amazon.Load(settings.Region)
	if err != nil {
		return nil, err
	}
	s.api = kinesis.NewFromConfig(cfg, func(o *kinesis.Options) {
		if settings.Endpoint != "" {
			o.BaseEndpoint = &settings.Endpoint
		}
		if o.Region == "" && o.BaseEndpoint != nil {
			o.Region = amazon.DefaultRegion
		}
	})
	if s.api.Options().Region == "" {
		return nil, errors.New("the stream's region is not known; set kinesis.region, or AWS_REGION")
	}
	return s, nil
}

// PollInterval implements connector.Live.
func (*Source) PollInterval() time.Duration { return PollInterval }

// Partitions implements connector.Partitioned. It names the parents that have expired
// too, so that Open finds out whether they had been read.
func (s *Source) Partitions(ctx context.Context) ([]string, error) {
	v, err := s.viewSince(ctx, s.now().Add(-viewLife))
	if err != nil {
		return nil, err
	}
	return slices.Concat([]string{streamPartition}, v.expired, slices.Sorted(maps.Keys(v.shards))), nil
}

// Parents implements connector.Branching.
func (s *Source) Parents(partition string) []string {
	if partition == streamPartition {
		return nil
	}
	return append([]string{streamPartition}, s.view.Load().shards[partition].parents...)
}

// Open implements connector.Source.
func (s *Source) Open(ctx context.Context, partition string, after []byte) (connector.Reader, error) {
	v, err := s.viewSince(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	s.beginning.CompareAndSwap(nil, s.newBeginning(v))
	if partition == streamPartition {
		return s.openStream(v, after)
	}
	at, err := parsePosition(after)
	if err != nil {
		return nil, err
	}
	_, listed := v.shards[partition]
	neverOurs := after == nil && slices.Contains(s.beginning.Load().Expired, partition)
	switch {
	case at.state == ended || neverOurs:
		return endedReader{}, nil
	case !listed:
		return nil, s.errLost(v)
	}
	return s.openShard(partition, at), nil
}

func (s *Source) newBeginning(v *view) *beginning {
	b := &beginning{Version: positionVersion, Stream: v.identity, Began: v.serverTime(s.now()), Expired: v.expired}
	switch s.start {
	case event.MinTime:
	case event.MaxTime:
		b.From = b.Began
	default:
		b.From = s.start.Std()
	}
	return b
}

func (s *Source) openStream(v *view, after []byte) (connector.Reader, error) {
	if after == nil {
		return endedReader{last: []connector.Record{{Position: s.beginning.Load().encode()}}}, nil
	}
	saved, err := parseBeginning(after)
	switch {
	case err != nil:
		return nil, err
	case saved.Stream.ARN != v.identity.ARN:
		return nil, fmt.Errorf("%w: it is one in %s, and not in %s", connector.ErrPositionLost, saved.Stream.ARN, v.identity.ARN)
	case saved.Stream != v.identity:
		return nil, s.errRecreated()
	}
	s.beginning.Store(saved)
	return endedReader{}, nil
}

func (s *Source) errRecreated() error {
	return fmt.Errorf("%w: %s has been deleted and created again", connector.ErrPositionLost, s.title)
}

func (s *Source) errLost(v *view) error {
	return fmt.Errorf("%w: %s keeps records for %d hours, and some may have expired before they were read",
		connector.ErrPositionLost, s.title, int(v.retention.Hours()))
}

// describe takes an error of the SDK.
func (s *Source) describe(ctx context.Context, err error) error {
	cause := amazon.Classify(ctx, err)
	switch {
	case amazon.HasCode(cause, "ResourceNotFoundException"):
		return fmt.Errorf("%s, in %s: %w; check kinesis.stream and kinesis.region", s.title, s.api.Options().Region, cause)
	case amazon.HasCode(cause, "AccessDeniedException", "UnrecognizedClientException", "InvalidSignatureException"):
		return fmt.Errorf("%s: %w; check the AWS credentials and what they may do", s.title, cause)
	case amazon.HasCode(cause, "ExpiredNextTokenException"):
		cause = &connector.OutageError{Err: cause}
	}
	return fmt.Errorf("%s: %w", s.title, cause)
}

// endedReader reads a partition for which the service need not be asked.
type endedReader struct{ last []connector.Record }

func (r endedReader) Read(context.Context) ([]connector.Record, error) { return r.last, io.EOF }
func (endedReader) Close() error                                       { return nil }
