//go:build !linux

package prefetch

// HugePages does nothing where the system takes no such advice.
func HugePages[T any]([]T) {}
