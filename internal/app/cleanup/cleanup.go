// Package cleanup closes what a run has opened, in reverse order.
package cleanup

import (
	"errors"
	"slices"
)

// Stack holds what has yet to be closed. The zero value is empty. It is not safe
// for concurrent use.
type Stack struct{ closers []func() error }

// Push adds a closer, which runs before all that were pushed earlier.
func (s *Stack) Push(closer func() error) { s.closers = append(s.closers, closer) }

// Close runs every closer, whatever fails, and leaves the stack empty.
func (s *Stack) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
