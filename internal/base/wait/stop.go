package wait

import (
	"context"
	"errors"
	"slices"
)

// IsStop reports whether an error says only that a context was cancelled. One that
// has been joined to a failure says more.
func IsStop(err error) bool {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		joined, ok := inner.(interface{ Unwrap() []error })
		if ok {
			return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !IsStop(part) })
		}
	}
	return errors.Is(err, context.Canceled)
}
