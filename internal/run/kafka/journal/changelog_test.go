package journal

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestLargeValuesSurviveCompaction(t *testing.T) {
	var (
		j   Journal
		log []kgo.Record
	)
	for _, size := range []int{3*pieceBytes + 1, pieceBytes + 1, 5, 2 * pieceBytes, 0} {
		value := bytes.Repeat([]byte{byte(size)}, size)
		log = j.appendChange(log, j.record([]byte{formatVersion, kindValue, 'k'}, value))
		var (
			last change
			kept int
		)
		parts := assembler{torn: map[string]bool{}}
		for i := range log {
			if slices.ContainsFunc(log[i+1:], func(later kgo.Record) bool { return slices.Equal(later.Key, log[i].Key) }) {
				continue
			}
			kept += len(log[i].Value)
			if got, err := parts.add(&log[i]); err != nil {
				t.Fatal(err)
			} else if got.key != nil {
				last = got
			}
		}
		if last.value == nil || !slices.Equal(last.value, value) || !parts.settled() || kept > size+8 {
			t.Errorf("a value of %d bytes came back with %d, from a log of %d", size, len(last.value), kept)
		}
	}
}

func TestNewerRecordIsRefused(t *testing.T) {
	_, err := new(assembler).add(&kgo.Record{Key: []byte{formatVersion + 1, kindValue, 'k'}})
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
