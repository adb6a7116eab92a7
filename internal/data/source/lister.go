package source

// Lister is the Reader of a source whose partitions are read apart. It has no records
// of its own. If it is a Log, it looks for new partitions when it is probed.
type Lister interface {
	Reader
	// TakePartitions returns those that it has found since the last call.
	TakePartitions() []Partition
	// OnNewPartition sets what is called when there are some to take. That must not block.
	OnNewPartition(found func())
}

// Partition is one that a Lister has found.
type Partition struct {
	// Name is unique within the source, and is valid UTF-8.
	Name   string
	Source Source
	// Parents names partitions that were found earlier, and whose records all come first.
	Parents []string
}
