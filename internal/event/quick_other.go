//go:build !amd64 || purego

package event

const hasVectorScan = false

func scanPlainMembers(_ *byte, i, _ int, _ *shortNames, run *memberRun) (next int) {
	run.count = 0
	return i
}
