package report

// Group is how all the instances of a pipeline on Kafka stand, as one of them sees it.
type Group struct {
	Name string `json:"name"`
	// Rebalancing says that tasks are being handed out. What is said of other members is then from before.
	Rebalancing bool `json:"rebalancing"`
	// Fault is why the brokers did not describe the group, or its lag. What they last said then stands.
	Fault   string      `json:"fault,omitempty"`
	Members []Member    `json:"members"`
	Tasks   []GroupTask `json:"tasks"`
	// Unowned and Moving count tasks.
	Unowned int `json:"unowned"`
	Moving  int `json:"moving"`
	// Lag is the sum over the tasks, or nil if that of any is not known.
	Lag *int64 `json:"lag"`
}

// Member is one instance.
type Member struct {
	// Name is its host and process.
	Name    string `json:"name"`
	Address string `json:"address,omitempty"` // that it advertises
	Self    bool   `json:"self"`
	// Version is the same for members that run the same steps. An earlier build has none.
	Version  string `json:"version,omitempty"`
	Tasks    int    `json:"tasks"`
	Standbys int    `json:"standbys"`
}

// GroupTask is one task, wherever it runs.
type GroupTask struct {
	Name string `json:"name"`
	// Owner is a member's name, or "" if nobody runs the task.
	Owner string `json:"owner"`
	// MovingTo is the member that gets the task once its standby is warm.
	MovingTo string    `json:"moving_to,omitempty"`
	Standbys []Standby `json:"standbys"`
	// Lag is the offsets of its partitions that follow its last commit, or nil if that is not known.
	Lag *int64 `json:"lag"`
}

// Standby is a copy of a task's state.
type Standby struct {
	Member string `json:"member"`
	// Warm says that it keeps up with the changelog, and has loaded the task's shards.
	Warm bool `json:"warm"`
	// Lag is the offsets of the changelog that it has yet to read, or nil while it opens.
	// Another member's is as of the last rebalance.
	Lag *int64 `json:"lag"`
}
