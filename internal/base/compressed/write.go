package compressed

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Format is a way to compress. Both let members that were made apart follow each other in one file.
type Format uint8

// The formats.
const (
	None Format = iota
	Gzip
	Zstd
)

// ByExtension returns the format that a file's name promises.
func ByExtension(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".gz":
		return Gzip
	case ".zst":
		return Zstd
	}
	return None
}

var (
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	zstdWriters = sync.Pool{New: func() any {
		const windowBytes = 1 << 20
		writer, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowBytes), zstd.WithZeroFrames(true)) // they are valid
		return writer
	}}
)

// AppendMember appends content as one member, or as it is if the format is None.
func (f Format) AppendMember(dst, content []byte) []byte {
	switch f {
	case Gzip:
		writer := gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(writer)
		member := bytes.NewBuffer(dst)
		writer.Reset(member)
		_, _ = writer.Write(content) // memory takes all
		_ = writer.Close()
		return member.Bytes()
	case Zstd:
		writer := zstdWriters.Get().(*zstd.Encoder)
		defer zstdWriters.Put(writer)
		return writer.EncodeAll(content, dst)
	default:
		return append(dst, content...)
	}
}

// Stored returns under 256 bytes of text as a member that holds them uncompressed, and so is always the same.
func (f Format) Stored(text string) string {
	size := len(text)
	switch f {
	case Gzip:
		member := []byte(gzipMagic + "\x08\x00\x00\x00\x00\x00\x00\xFF")
		member = append(member, 1, byte(size), 0, ^byte(size), 0xFF) // the last block, stored
		member = append(member, text...)
		member = binary.LittleEndian.AppendUint32(member, crc32.ChecksumIEEE([]byte(text)))
		return string(binary.LittleEndian.AppendUint32(member, uint32(size)))
	case Zstd:
		const singleSegment = 0x20
		block := size<<3 | 1 // the last block, raw
		return zstdMagic + string([]byte{singleSegment, byte(size), byte(block), byte(block >> 8), 0}) + text
	default:
		return text
	}
}
