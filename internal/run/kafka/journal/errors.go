package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/garnish/connector"
)

// Errors are named by their remedy. Any other error stops the run.
var (
	// ErrReopen says that the task was fenced or lost touch with the brokers, so
	// that its last commit may or may not have happened. Close the journal and
	// the store, open both again, and go on from what the store then holds.
	ErrReopen = errors.New("the task must start again from its last commit")
	// ErrRejoin says that the group did not take this instance for a present
	// member. Open the journal again only if the task is still assigned.
	ErrRejoin = errors.New("the group has moved on")
)

// remedyError keeps its cause's text.
type remedyError struct{ cause, remedy error }

func (e *remedyError) Error() string   { return e.cause.Error() }
func (e *remedyError) Unwrap() []error { return []error{e.cause, e.remedy} }

const (
	checkACLs = "grant this user the ACLs that docs/kafka.md lists"
	tooLarge  = "make the event smaller, or raise the topic's max.message.bytes"
)

// advice covers the refusals that trying again would only repeat.
var advice = map[*kerr.Error]string{
	kerr.TopicAuthorizationFailed:           checkACLs,
	kerr.GroupAuthorizationFailed:           checkACLs,
	kerr.ClusterAuthorizationFailed:         checkACLs,
	kerr.TransactionalIDAuthorizationFailed: checkACLs,
	kerr.SaslAuthenticationFailed:           "check kafka.sasl",
	kerr.UnsupportedSaslMechanism:           "check kafka.sasl.mechanism",
	kerr.MessageTooLarge:                    tooLarge,
	kerr.RecordListTooLarge:                 tooLarge,
	kerr.InvalidRecord:                      "a compacted topic takes only records with keys, and some brokers check schemas",
	kerr.InvalidTimestamp:                   "the topic limits how far timestamps may be from the present",
	kerr.InvalidTopicException:              "choose another name",
	kerr.InvalidTransactionTimeout:          "shorten commit_interval, or raise the brokers' transaction.max.timeout.ms",
	kerr.InvalidReplicationFactor:           "lower kafka.replication",
	kerr.InvalidSessionTimeout:              "set kafka.session_timeout within the brokers' limits",
	kerr.InconsistentGroupProtocol:          "another program uses this group; choose another kafka.group",
	kerr.InvalidConfig:                      "create the topic yourself, as docs/kafka.md describes",
	kerr.PolicyViolation:                    "create the topic yourself, as docs/kafka.md describes",
	kerr.UnsupportedVersion:                 "exactly-once needs Kafka 2.5 or later",
	kerr.UnsupportedForMessageFormat:        "exactly-once needs Kafka 2.5 or later",
}

// Remedy sorts an error of the Kafka client by what can be done about it.
func Remedy(err error) error {
	code, _ := errors.AsType[*kerr.Error](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case advice[code] != "":
		return fmt.Errorf("%w; %s", err, advice[code])
	case code == kerr.IllegalGeneration, code == kerr.UnknownMemberID, code == kerr.FencedInstanceID, code == kerr.RebalanceInProgress:
		return &remedyError{cause: err, remedy: ErrRejoin}
	}
	return &remedyError{cause: err, remedy: ErrReopen}
}

// AsOutage has retry.Do repeat what reopening would mend.
func AsOutage(err error) error {
	if errors.Is(err, ErrReopen) {
		return &connector.OutageError{Err: err}
	}
	return err
}
