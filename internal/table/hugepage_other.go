//go:build !linux

package table

// adviseHugePages does nothing where the system takes no such advice.
func adviseHugePages([]byte) {}
