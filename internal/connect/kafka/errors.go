package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/garnish/connector"
)

// ErrNoTopic is wrapped by the error for a topic that does not exist.
var ErrNoTopic = errors.New("does not exist")

// finalError is a failure that Classify has explained, and that will not pass.
type finalError struct{ error }

func (e *finalError) Unwrap() error { return e.error }

func finalf(format string, args ...any) error { return &finalError{fmt.Errorf(format, args...)} }

// Classify sorts an error from a client. What may pass becomes a
// *connector.OutageError. Anything else is final, and says what to do. The caller
// adds the name of the topic or group. Classifying twice changes nothing.
func Classify(err error) error {
	switch {
	case err == nil, has[*finalError](err), has[*connector.OutageError](err),
		errors.Is(err, context.Canceled), errors.Is(err, kgo.ErrClientClosed):
		return err
	case errors.Is(err, errTokenRefused), errors.Is(err, errNoIAMLogin), has[*kgo.ErrDecompressTooLarge](err),
		errors.Is(err, kgo.ErrAborting):
		return &finalError{err}
	case has[*tls.CertificateVerificationError](err):
		return finalf("a certificate is not trusted: %w; set kafka.tls.ca to the authority that signed it", err)
	case has[tls.RecordHeaderError](err):
		return finalf("the broker does not speak TLS: %w; remove kafka.tls, or use its TLS port", err)
	case isTLSAlert(err):
		return finalf("the broker refused the TLS connection: %w; check kafka.tls.cert and key", err)
	case strings.Contains(err.Error(), "tls alert"):
		return finalf("the broker expects TLS; set kafka.tls: %w", err)
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return classifyRefusal(refusal, err)
	}
	if strings.Contains(err.Error(), "invalid_token") || strings.Contains(err.Error(), "oauth response") {
		return finalf("Kafka refused the login: %w; check kafka.sasl", err)
	}
	return &connector.OutageError{Err: err}
}

func classifyRefusal(refusal *kerr.Error, err error) error {
	switch refusal {
	case kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState:
		return finalf("Kafka refused the login: %w; check kafka.sasl", err)
	case kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
		kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed:
		return finalf("Kafka denied access: %w; grant this user the ACL", err)
	case kerr.UnknownTopicOrPartition, kerr.UnknownTopicID:
		return finalf("the topic %w: %w", ErrNoTopic, err)
	case kerr.BrokerNotAvailable, kerr.ConcurrentTransactions:
	default:
		if !refusal.Retriable {
			return &finalError{err}
		}
	}
	return &connector.OutageError{Err: err}
}

func isTLSAlert(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "remote error"
}

func timedOut(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}

func hungUpForLogin(err error) bool {
	eof, ok := errors.AsType[*kgo.ErrFirstReadEOF](err)
	return ok && strings.Contains(eof.Error(), "SASL missing")
}

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// classifyPartition is Classify for a partition that was there a moment ago. A
// broker that has not heard of it may be behind, so metadata must decide.
func classifyPartition(code int16) error {
	err := kerr.ErrorForCode(code)
	if kerr.IsRetriable(err) {
		return &connector.OutageError{Err: err}
	}
	return Classify(err)
}
