package kafka

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/run/kafka/assign"
)

// balancer speaks for package assign in the group. It hands out whole tasks: all of a
// task's partitions go to one member. A task that moves is given to nobody until its
// owner has let go and joined again.
//
// Members speak the ordinary consumer protocol, so lag tools see who owns what.
type balancer struct {
	kgo.GroupBalancer // for what members say of their partitions
	inputs            []string
	limit             taskLimit // of the first stage
	standbys          int
	card              func() card
	duties            atomic.Pointer[duties] // that came with the last assignment
}

func (*balancer) ProtocolName() string { return "garnish-1" }

// JoinGroupMetadata implements kgo.GroupBalancer. The user data that it replaces is not used in balancing.
func (b *balancer) JoinGroupMetadata(topics []string, owned partitions, generation int32) []byte {
	plain := b.GroupBalancer.JoinGroupMetadata(topics, owned, generation)
	var metadata kmsg.ConsumerMemberMetadata
	if metadata.ReadFrom(plain) != nil {
		return plain
	}
	metadata.UserData = encodeUserData(b.card())
	return metadata.AppendTo(nil)
}

// ParseSyncAssignment implements kgo.GroupBalancer.
func (b *balancer) ParseSyncAssignment(data []byte) (partitions, error) {
	assigned, given := parseAssignment(data)
	b.duties.Store(&given)
	return assigned, nil
}

func (b *balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	group, err := kgo.NewConsumerBalancer(b, members)
	return group, group.MemberTopics(), err
}

// stageTopics is a stage as the leader knows it. Other members may have stages that it has not.
type stageTopics struct {
	name   string // as in a taskKey
	topics []string
	limit  taskLimit
}

// Balance implements kgo.ConsumerBalancerBalance.
func (b *balancer) Balance(group *kgo.ConsumerBalancer, widths map[string]int32) kgo.IntoSyncAssignment {
	stages := []stageTopics{{topics: b.inputs, limit: b.limit}}
	for _, topic := range slices.Sorted(maps.Keys(widths)) {
		if !slices.Contains(b.inputs, topic) {
			stages = append(stages, stageTopics{name: topic, topics: []string{topic}})
		}
	}
	var standings []assign.Stage
	for _, s := range stages {
		standings = append(standings, s.standing(group, widths))
	}
	result := assignments{plan: group.NewPlan(), duties: map[string]duties{}}
	for i, placements := range assign.Place(standings, b.standbys) {
		for number, placement := range placements {
			result.add(stages[i], int32(number), placement, widths)
		}
	}
	return result
}

// standing gathers what the members say of a stage. Of rival claims to a task, the one from the later generation stands.
func (s stageTopics) standing(group *kgo.ConsumerBalancer, widths map[string]int32) (stage assign.Stage) {
	var width int32
	for _, topic := range s.topics {
		width = max(width, widths[topic])
	}
	stage.Tasks = make([]assign.Task, s.limit.tasksFor(width))
	for number := range stage.Tasks {
		stage.Tasks[number].Copies = map[string]assign.Copy{}
	}
	generations := make([]int32, len(stage.Tasks))
	group.EachMember(func(member *kmsg.JoinGroupResponseMember, says *kmsg.ConsumerMemberMetadata) {
		if slices.ContainsFunc(s.topics, func(topic string) bool { return slices.Contains(says.Topics, topic) }) {
			stage.Members = append(stage.Members, member.MemberID)
		}
		for _, held := range decodeUserData[card](says.UserData).Copies {
			if held.Stage == s.name && held.Number >= 0 && int(held.Number) < len(stage.Tasks) {
				stage.Tasks[held.Number].Copies[member.MemberID] = held.Copy
			}
		}
		for _, owned := range says.OwnedPartitions {
			for _, partition := range owned.Partitions {
				number := s.limit.taskOf(partition)
				ours := slices.Contains(s.topics, owned.Topic) && partition >= 0 && partition < width
				if ours && (stage.Tasks[number].Owner == "" || says.Generation > generations[number]) {
					stage.Tasks[number].Owner, generations[number] = member.MemberID, says.Generation
				}
			}
		}
	})
	return stage
}

// assignments is what the leader hands out.
type assignments struct {
	plan   *kgo.BalancePlan
	duties map[string]duties // by member
}

func (a assignments) add(s stageTopics, number int32, placement assign.Placement, widths map[string]int32) {
	for _, member := range placement.Standbys {
		given := a.duties[member]
		given.Standbys = append(given.Standbys, duty{taskKey{s.name, number}, member == placement.Target})
		a.duties[member] = given
	}
	if placement.Owner == "" {
		return
	}
	for _, topic := range s.topics {
		for _, partition := range s.limit.partitionsOf(number, widths[topic]) {
			a.plan.AddPartition(&kmsg.JoinGroupResponseMember{MemberID: placement.Owner}, topic, partition)
		}
	}
}

// IntoSyncAssignment implements kgo.IntoSyncAssignment.
func (a assignments) IntoSyncAssignment() []kmsg.SyncGroupRequestGroupAssignment {
	all := a.plan.IntoSyncAssignment()
	for i, one := range all {
		var assignment kmsg.ConsumerMemberAssignment
		_ = assignment.ReadFrom(one.MemberAssignment) // it has just been written
		given := a.duties[one.MemberID]
		given.Version = userDataVersion
		assignment.UserData = encodeUserData(given)
		all[i].MemberAssignment = assignment.AppendTo(nil)
	}
	return all
}
