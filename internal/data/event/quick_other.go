//go:build !amd64 || purego

package event

const hasVectorScan = false

func scanMembers(_ *Event, i int, _ *shortNames, _ *memberRun) (next int) { return i }

func splice(*byte, int, *[]byte, []uint16, *[]byte, *[]byte) (size int) { return 0 }
