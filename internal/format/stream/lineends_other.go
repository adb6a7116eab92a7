//go:build !amd64 || purego

package stream

const hasVectorSearch = false

func searchBlocks(_ []int, _ []byte, at int, _ byte) (count, next int, ascii bool) {
	return 0, at, true
}
