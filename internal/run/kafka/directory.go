package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/run/board"
)

// Instances never talk to each other. One that is asked about another's key, or about
// the whole group, has the brokers describe the group, with each member's card.

const (
	// directoryAge is for how long a description of the group is gone by.
	directoryAge    = 500 * time.Millisecond
	describeTimeout = time.Second
	stableGroup     = "Stable"
)

// directory is the last description of the group, and the right to ask for the next.
type directory struct {
	latest   atomic.Pointer[description]
	updating chan struct{}
}

// description never changes once it is in the directory.
type description struct {
	askedAt time.Time
	members []member
	// others has the addresses of the tasks that other instances had when the group was last stable.
	others map[taskID]string
	stable bool
	err    error
}

// member has only its ID unless the group is stable.
type member struct {
	id       string
	card     card
	assigned partitions
	duties   duties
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
	if d.err != nil {
		return board.Place{}, errors.New(d.err.Error()) // its deadline is not the asker's
	}
	return board.Place{}, nil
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
	d := r.describe(context.WithoutCancel(ctx), describeTimeout)
	if d.stable {
		d.others = r.addressesOf(d.members)
	} else if last != nil {
		d.inherit(last)
	}
	r.directory.latest.Store(d)
	return d, nil
}

// inherit fills in what the brokers have not said. A rebalance leaves most tasks where they are.
func (d *description) inherit(last *description) {
	d.others = last.others
	if d.err != nil {
		d.members = last.members
		return
	}
	for i, present := range d.members {
		if was := slices.IndexFunc(last.members, func(m member) bool { return m.id == present.id }); was >= 0 {
			d.members[i] = last.members[was]
		}
	}
}

func (r *Runner) describe(ctx context.Context, timeout time.Duration) *description {
	d := &description{askedAt: time.Now()}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{r.group}
	response, err := request.RequestWith(ctx, r.Cluster.Client)
	if err != nil {
		d.err = fmt.Errorf("describing group %s: %w", r.group, err)
		return d
	}
	for _, group := range response.Groups {
		if group.ErrorCode != 0 && group.ErrorCode != kerr.GroupIDNotFound.Code {
			d.err = fmt.Errorf("describing group %s: %w", r.group, kerr.ErrorForCode(group.ErrorCode))
		}
		d.stable = group.State == stableGroup
		for i := range group.Members {
			d.members = append(d.members, memberOf(&group.Members[i]))
		}
	}
	return d
}

func memberOf(described *kmsg.DescribeGroupsResponseGroupMember) member {
	m := member{id: described.MemberID}
	var metadata kmsg.ConsumerMemberMetadata
	if metadata.ReadFrom(described.ProtocolMetadata) == nil {
		m.card = decodeUserData[card](metadata.UserData)
	}
	m.assigned, m.duties = parseAssignment(described.MemberAssignment)
	return m
}

func (r *Runner) addressesOf(members []member) map[taskID]string {
	addresses := map[taskID]string{}
	for _, m := range members {
		// One with this address is this instance before a restart, whose session has yet to time out.
		if m.id == r.memberID() || m.card.Address != "" && m.card.Address == r.Advertise {
			continue
		}
		for _, id := range r.tasksOf(m.assigned) {
			addresses[id] = m.card.Address
		}
	}
	return addresses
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
