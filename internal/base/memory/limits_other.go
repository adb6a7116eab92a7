//go:build !linux

package memory

func machineBytes() int64 { return 0 }

func containerBytes() int64 { return 0 }
