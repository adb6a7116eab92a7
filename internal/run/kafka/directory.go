package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/run/board"
)

// Instances never talk to each other. Each puts its address in its member metadata,
// and one that is asked about another's key has the brokers describe the group.

const (
	cardVersion = 1
	// directoryAge is for how long a description of the group is gone by.
	directoryAge    = 500 * time.Millisecond
	describeTimeout = time.Second
	stableGroup     = "Stable"
)

// card is what a member says of itself, as JSON in the user data of its metadata.
type card struct {
	Version int    `json:"version"`
	Address string `json:"address,omitempty"`
}

// JoinGroupMetadata implements kgo.GroupBalancer. The user data that it replaces is not used in balancing.
func (b *balancer) JoinGroupMetadata(topics []string, owned partitions, generation int32) []byte {
	plain := b.GroupBalancer.JoinGroupMetadata(topics, owned, generation)
	var metadata kmsg.ConsumerMemberMetadata
	if metadata.ReadFrom(plain) != nil {
		return plain
	}
	metadata.UserData, _ = json.Marshal(card{Version: cardVersion, Address: b.address}) // a number and a string always encode
	return metadata.AppendTo(nil)
}

// addressOf returns "" for a member that has none, or whose card this build cannot read.
func addressOf(member *kmsg.DescribeGroupsResponseGroupMember) string {
	var metadata kmsg.ConsumerMemberMetadata
	var says card
	if metadata.ReadFrom(member.ProtocolMetadata) != nil || json.Unmarshal(metadata.UserData, &says) != nil || says.Version > cardVersion {
		return ""
	}
	return says.Address
}

// directory is the last description of the group, and the right to ask for the next.
type directory struct {
	latest   atomic.Pointer[description]
	updating chan struct{}
}

// description never changes.
type description struct {
	askedAt time.Time
	// others has the addresses of the tasks that other instances had when the group was last stable.
	others map[taskID]string
	stable bool
	err    error
}

// Locate implements board.Directory.
func (r *Runner) Locate(ctx context.Context, link int, key []byte, certain bool) (board.Place, error) {
	s := r.stages[slices.IndexFunc(r.stages, func(s *stage) bool { return link < s.End })]
	d, err := r.describedSince(ctx, certain)
	if err != nil {
		return board.Place{}, err
	}
	address, elsewhere := d.others[taskID{stage: s, number: s.OwnerOf(key)}]
	if elsewhere && (d.stable || !certain) {
		return board.Place{Elsewhere: true, Address: address}, nil
	}
	return board.Place{}, d.err
}

// describedSince returns a description that is recent or, if it must be certain, newer than this call.
func (r *Runner) describedSince(ctx context.Context, certain bool) (*description, error) {
	since := time.Now()
	if !certain {
		since = since.Add(-directoryAge)
	}
	last := r.directory.latest.Load()
	beingUpdated := len(r.directory.updating) > 0
	if last != nil && (last.askedAt.After(since) || beingUpdated && !certain) {
		return last, nil
	}
	select {
	case r.directory.updating <- struct{}{}:
		defer func() { <-r.directory.updating }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	last = r.directory.latest.Load()
	if last != nil && last.askedAt.After(since) {
		return last, nil
	}
	d := r.describe(context.WithoutCancel(ctx))
	if !d.stable && last != nil {
		d.others = last.others // a rebalance leaves most tasks where they are
	}
	r.directory.latest.Store(d)
	return d, nil
}

func (r *Runner) describe(ctx context.Context) *description {
	d := &description{askedAt: time.Now(), others: map[taskID]string{}}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{r.group}
	response, err := request.RequestWith(ctx, r.Cluster.Client)
	if err != nil {
		d.err = fmt.Errorf("describing group %s: %s", r.group, err.Error()) // its deadline is not the asker's
		return d
	}
	for _, group := range response.Groups {
		if err := kerr.ErrorForCode(group.ErrorCode); err != nil {
			d.err = fmt.Errorf("describing group %s: %w", r.group, err)
		}
		d.stable = group.State == stableGroup
		for i := range group.Members {
			r.noteTasksOf(&group.Members[i], d)
		}
	}
	return d
}

func (r *Runner) noteTasksOf(member *kmsg.DescribeGroupsResponseGroupMember, d *description) {
	var assignment kmsg.ConsumerMemberAssignment
	if member.MemberID == r.memberID() || assignment.ReadFrom(member.MemberAssignment) != nil {
		return
	}
	address := addressOf(member)
	if address != "" && address == r.Advertise {
		return // it is this instance before a restart, whose session has yet to time out
	}
	assigned := partitions{}
	for _, topic := range assignment.Topics {
		assigned[topic.Topic] = topic.Partitions
	}
	for _, id := range r.tasksOf(assigned) {
		d.others[id] = address
	}
}

// memberID is "" until the instance has joined the group.
func (r *Runner) memberID() (id string) {
	select {
	case <-r.joined:
		id, _ = r.member.GroupMetadata()
	default:
	}
	return id
}
