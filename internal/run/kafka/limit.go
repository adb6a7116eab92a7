package kafka

import (
	"context"

	"example.com/garnish/internal/config"
	"example.com/garnish/internal/run/kafka/journal"
)

// defaultTaskLimit is low because a task has its own transactions, and sends its marks to
// every task of the next stage. A partition costs only its share of a fetch.
const defaultTaskLimit = 8

// taskLimit is the most tasks that the first stage may have. Partition P of every input
// belongs to task P modulo the limit, so none moves when partitions are added. It is 0
// in a plan that began in format 1 or 2, which has a task for each partition however many there are.
type taskLimit int32

// tasksFor returns how many tasks so many partitions need.
func (l taskLimit) tasksFor(partitions int32) int32 {
	if l == 0 {
		return partitions
	}
	return min(partitions, int32(l))
}

func (l taskLimit) taskOf(partition int32) int32 {
	if l == 0 {
		return partition
	}
	return partition % int32(l)
}

// partitionsOf returns a task's partitions of a topic that has so many, in ascending order.
func (l taskLimit) partitionsOf(task, partitions int32) (numbers []int32) {
	for number := task; number < partitions; number++ {
		if l.taskOf(number) == task {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// partitionAt returns the number of one of those that partitionsOf returns.
func (l taskLimit) partitionAt(task int32, index int) int32 { return task + int32(index)*int32(l) }

// planTaskLimit gives a fresh plan its limit, and sizes the first stage.
func (r *Runner) planTaskLimit(ctx context.Context, fresh bool) error {
	p, first := &r.plan, r.stages[0]
	asked := int32(r.Cluster.Config.Tasks)
	if fresh {
		var made int32 // by the user, with a partition for each task
		if err := r.ask(ctx, func() (err error) {
			made, err = journal.CountPartitions(ctx, r.Cluster.Client, changelogTopic(first.prefix))
			return err
		}); err != nil {
			return err
		}
		p.TaskLimit = taskLimit(max(defaultTaskLimit, asked, made))
	}
	partitions := r.firstTopics.width()
	first.Tasks = p.TaskLimit.tasksFor(partitions)
	if len(r.stages) == 1 && first.Tasks < min(asked, partitions) {
		return config.Problems{config.Problemf(r.Chain.Env.Pipeline, "kafka.Tasks",
			"the inputs have been shared among %d tasks since the first start, and that cannot change; set tasks to %[1]d, or restore a savepoint into another group", first.Tasks)}
	}
	return nil
}
