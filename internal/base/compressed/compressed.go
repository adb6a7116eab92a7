// Package compressed knows gzip and zstd by their first bytes, and reads and writes them.
package compressed

import (
	"bufio"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipMagic     = "\x1F\x8B"
	zstdMagic     = "\x28\xB5\x2F\xFD"
	zstdSkipMagic = "\x50\x2A\x4D\x18" // the frame with which pzstd starts

	// MagicBytes is how many of the first bytes tell a format.
	MagicBytes = len(zstdMagic)

	gzipBufferBytes    = 128 << 10
	maxZstdWindowBytes = 128 << 20 // what zstd itself allows unless it is told otherwise
)

// NewReader returns the decompressed content of r. If r is not compressed, it returns
// nil and has consumed nothing. It waits for no more bytes than it needs to tell.
func NewReader(r *bufio.Reader) (io.ReadCloser, error) {
	switch {
	case startsWith(r, gzipMagic):
		decoder, err := gzip.NewReader(bufio.NewReaderSize(r, gzipBufferBytes))
		if err != nil {
			return nil, err
		}
		return decoder, nil
	case startsWith(r, zstdMagic), startsWith(r, zstdSkipMagic):
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, nil
}

// EndsInMagic reports whether all of r is the start of a compressed format's first bytes.
func EndsInMagic(r *bufio.Reader) bool {
	start, _ := r.Peek(MagicBytes) // it is expected to come up short
	if len(start) == 0 {
		return false
	}
	return strings.HasPrefix(gzipMagic, string(start)) || strings.HasPrefix(zstdMagic, string(start))
}

// startsWith asks for one byte at a time, since r may be a slow pipe.
func startsWith(r *bufio.Reader, magic string) bool {
	for size := 1; size <= len(magic); size++ {
		start, _ := r.Peek(size) // a short read is no match
		if string(start) != magic[:size] {
			return false
		}
	}
	return true
}
