package kafka

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// balancer assigns whole tasks: all of a task's partitions go to one member.
// It spreads each stage evenly and moves as few tasks as it can. A task that
// moves is given to nobody until its owner has let go and joined again.
//
// Members speak the ordinary consumer protocol, so lag tools see who owns what.
type balancer struct {
	kgo.GroupBalancer // for what members say of themselves
	inputs            []string
	limit             taskLimit // of the first stage
	address           string    // that the instance advertises
}

func (*balancer) ProtocolName() string { return "garnish-1" }

func (b *balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	group, err := kgo.NewConsumerBalancer(b, members)
	return group, group.MemberTopics(), err
}

// Balance implements kgo.ConsumerBalancerBalance.
func (b *balancer) Balance(group *kgo.ConsumerBalancer, partitions map[string]int32) kgo.IntoSyncAssignment {
	stages := [][]string{b.inputs}
	for _, topic := range slices.Sorted(maps.Keys(partitions)) {
		if !slices.Contains(b.inputs, topic) {
			stages = append(stages, []string{topic})
		}
	}
	plan := group.NewPlan()
	load := map[string]int{}
	for i, topics := range stages {
		var limit taskLimit
		if i == 0 {
			limit = b.limit
		}
		var width int32
		for _, topic := range topics {
			width = max(width, partitions[topic])
		}
		members, owners := claims(group, topics, width, limit)
		slices.SortFunc(members, func(x, y string) int { return cmp.Or(load[x]-load[y], cmp.Compare(x, y)) })
		for number, member := range spread(members, owners) {
			load[member]++
			if owners[number] != "" && owners[number] != member {
				continue
			}
			for _, topic := range topics {
				for _, partition := range limit.partitionsOf(int32(number), partitions[topic]) {
					plan.AddPartition(&kmsg.JoinGroupResponseMember{MemberID: member}, topic, partition)
				}
			}
		}
	}
	return plan
}

// claims returns the members that run a stage, and the present owner of each of
// its tasks, or "". Of rival claims the one from the later generation stands.
func claims(group *kgo.ConsumerBalancer, topics []string, width int32, limit taskLimit) (members, owners []string) {
	owners = make([]string, limit.tasksFor(width))
	generations := make([]int32, len(owners))
	group.EachMember(func(member *kmsg.JoinGroupResponseMember, says *kmsg.ConsumerMemberMetadata) {
		if slices.ContainsFunc(topics, func(topic string) bool { return slices.Contains(says.Topics, topic) }) {
			members = append(members, member.MemberID)
		}
		for _, owned := range says.OwnedPartitions {
			for _, partition := range owned.Partitions {
				number := limit.taskOf(partition)
				ours := slices.Contains(topics, owned.Topic) && partition >= 0 && partition < width
				if ours && (owners[number] == "" || says.Generation > generations[number]) {
					owners[number], generations[number] = member.MemberID, says.Generation
				}
			}
		}
	})
	return members, owners
}

// spread returns the member that should have each task. Where it has a choice,
// earlier members get more.
func spread(members, owners []string) []string {
	if len(members) == 0 {
		return nil
	}
	share := len(owners) / len(members)
	spare := len(owners) % len(members)
	chosen := make([]string, len(owners))
	has := map[string]int{}
	for number, owner := range owners {
		if !slices.Contains(members, owner) || has[owner] > share || has[owner] == share && spare == 0 {
			continue
		}
		if has[owner] == share {
			spare--
		}
		chosen[number] = owner
		has[owner]++
	}
	for number := range chosen {
		if chosen[number] == "" {
			chosen[number] = slices.MinFunc(members, func(x, y string) int { return has[x] - has[y] })
			has[chosen[number]]++
		}
	}
	return chosen
}
