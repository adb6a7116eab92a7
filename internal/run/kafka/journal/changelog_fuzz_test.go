package journal

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// FuzzChangelog checks that no stray record spoils a large value that follows it.
func FuzzChangelog(f *testing.F) {
	f.Add([]byte("\x01p\x00\x00\x00\x01k"), []byte("piece"), false)
	f.Add([]byte("\x01vk"), []byte("12345678"), true)
	large := bytes.Repeat([]byte("x"), pieceBytes+1)
	log := new(Journal).appendChange(nil, kgo.Record{Key: []byte{formatVersion, kindValue, 'k'}, Value: large})
	f.Fuzz(func(t *testing.T, key, value []byte, inPieces bool) {
		stray, parts := kgo.Record{Key: key, Value: value}, assembler{torn: map[string]bool{}}
		if inPieces {
			stray.Headers = []kgo.RecordHeader{{Key: piecesHeader}}
		}
		last, err := parts.add(&stray)
		if err != nil {
			return
		}
		for i := 0; i < len(log) && err == nil; i++ {
			last, err = parts.add(&log[i])
		}
		if err != nil || !bytes.Equal(last.value, large) {
			t.Fatalf("got %d bytes, and %v", len(last.value), err)
		}
	})
}
