// Package guard keeps a panic in a program's own code from ending the process.
package guard

import (
	"fmt"
	"runtime"
	"strings"
)

// Do calls f. If that panics, it returns an error that says who did, and where.
func Do(who string, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s panicked: %v (at %s)", who, cause, panicSite())
		}
	}()
	return f()
}

// Get is Do for a function that has a result.
func Get[T any](who string, f func() (T, error)) (result T, err error) {
	err = Do(who, func() (err error) {
		result, err = f()
		return err
	})
	return result, err
}

// panicSite is called by the deferred function, above which is the stack of the panic.
func panicSite() string {
	const ownFrames = 3
	var callers [16]uintptr
	count := runtime.Callers(ownFrames, callers[:])
	frames := runtime.CallersFrames(callers[:count])
	for {
		frame, more := frames.Next()
		isRuntime := strings.HasPrefix(frame.Function, "runtime.") || strings.HasPrefix(frame.Function, "internal/")
		if !isRuntime || !more {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
