//go:build !amd64 || purego

package event

const hasVectorScan = false

func scanPlainMembers(_ *byte, i, _ int, _ *shortNames, run *memberRun) (next int) {
	run.count = 0
	return i
}

func splice(*byte, int, *[]byte, []uint16, *[]byte, *[]byte) (size int) { return 0 }
