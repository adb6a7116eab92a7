package kafka

import (
	"encoding/json"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/garnish/internal/run/kafka/assign"
)

// The consumer protocol has room for user data, both in what a member says as it joins
// and in its assignment. Ours is JSON. Earlier builds leave it out, and so have no standbys.
const userDataVersion = 1

// card is what a member says of itself.
type card struct {
	Version  int        `json:"version"`
	Name     string     `json:"name,omitempty"`
	Address  string     `json:"address,omitempty"`
	Topology string     `json:"topology,omitempty"` // its version
	Copies   []heldCopy `json:"copies,omitempty"`
}

type heldCopy struct {
	taskKey
	assign.Copy
}

// duties is what a member is assigned beside its tasks.
type duties struct {
	Version  int    `json:"version"`
	Standbys []duty `json:"standbys,omitempty"`
}

type duty struct {
	taskKey
	// Incoming says that the task follows once the standby is warm.
	Incoming bool `json:"incoming,omitempty"`
}

// taskKey names a task to other instances.
type taskKey struct {
	Stage  string `json:"stage,omitempty"` // its repartition topic, unless it is the first
	Number int32  `json:"number"`
}

func (id taskID) key() taskKey { return taskKey{Stage: id.stage.Topic, Number: id.number} }

func (r *Runner) taskWith(key taskKey) (id taskID, found bool) {
	for _, s := range r.stages {
		if s.Topic == key.Stage {
			return taskID{stage: s, number: key.Number}, true
		}
	}
	return taskID{}, false
}

func encodeUserData[T card | duties](value T) []byte {
	data, _ := json.Marshal(value) // numbers and strings always encode
	return data
}

// decodeUserData returns nothing for data that this build cannot read.
func decodeUserData[T card | duties](data []byte) T {
	var header struct{ Version int }
	var value, nothing T
	if json.Unmarshal(data, &header) != nil || header.Version > userDataVersion || json.Unmarshal(data, &value) != nil {
		return nothing
	}
	return value
}

// parseAssignment returns nothing for the empty one that a member has during a rebalance.
func parseAssignment(data []byte) (partitions, duties) {
	assigned := partitions{}
	var assignment kmsg.ConsumerMemberAssignment
	if assignment.ReadFrom(data) != nil {
		return assigned, duties{}
	}
	for _, topic := range assignment.Topics {
		assigned[topic.Topic] = topic.Partitions
	}
	return assigned, decodeUserData[duties](assignment.UserData)
}

// instances counts those of this process, since a Go program may run several.
var instances atomic.Int64

// instanceName is what people know an instance by.
func instanceName() string {
	host, _ := os.Hostname() // the process still tells it from its neighbours
	name := fmt.Sprintf("%s/%d", host, os.Getpid())
	if number := instances.Add(1); number > 1 {
		return fmt.Sprintf("%s/%d", name, number)
	}
	return name
}

// card is called as the instance joins, at each rebalance.
func (r *Runner) card() card {
	return card{Version: userDataVersion, Name: r.name, Address: r.Advertise, Topology: r.version, Copies: r.tellCopies()}
}
