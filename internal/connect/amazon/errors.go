package amazon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/garnish/connector"
)

// passingCodes are refusals that a later try may not meet, beside the SDK's throttles.
var passingCodes = []string{
	"RequestTimeout", "RequestTimeoutException", "InternalError", "InternalFailure", "ServiceUnavailable",
	"KMSThrottlingException", "OperationAborted", "ConditionalRequestConflict", "IncompleteBody", "BadDigest",
}

// Error is a service's refusal.
type Error struct {
	Status  int
	Code    string
	Message string
}

func (e *Error) Error() string {
	if e.Message == "" || e.Message == e.Code {
		return e.Code
	}
	return e.Code + ": " + e.Message
}

// HasCode reports whether err is a refusal with one of some codes.
func HasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// IsThrottle reports whether err asks for fewer requests.
func IsThrottle(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	_, known := retry.DefaultThrottleErrorCodes[refusal.Code]
	return known || refusal.Status == http.StatusTooManyRequests
}

type credentialsError struct {
	cause    error
	renewing bool
}

func (e *credentialsError) Error() string {
	if e.renewing {
		return fmt.Sprintf("the AWS credentials cannot be renewed: %v", e.cause)
	}
	return fmt.Sprintf("there are no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role (%v)", e.cause)
}

// Classify makes a short error of one from the SDK: a *connector.OutageError if it may pass.
// A refusal wraps an [*Error].
func Classify(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	cause, passing := examine(err)
	if passing {
		return &connector.OutageError{Err: cause}
	}
	return cause
}

func examine(err error) (cause error, passing bool) { //nolint:revive // The error is the subject, and no failure.
	if missing, ok := errors.AsType[*credentialsError](err); ok {
		return missing, missing.renewing
	}
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		cause = unsent.Err
		if request, ok := errors.AsType[*url.Error](cause); ok {
			cause = request.Err
		}
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
		return cause, !untrusted && !errors.Is(cause, http.ErrSchemeMismatch)
	}
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return err, isTimeout(err)
	}
	status := reply.HTTPStatusCode()
	refusal := &Error{Status: status, Code: http.StatusText(status)}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		refusal.Code = api.ErrorCode()
		refusal.Message = api.ErrorMessage()
	} else if status < http.StatusMultipleChoices {
		return fmt.Errorf("the reply cannot be read: %w", reply.Err), true
	}
	isServerFault := status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	return refusal, isServerFault || status == http.StatusRequestTimeout || IsThrottle(refusal) || HasCode(refusal, passingCodes...)
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}
