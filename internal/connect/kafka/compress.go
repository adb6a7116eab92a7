package kafka

import (
	"bytes"
	"errors"
	"sync"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

var compressions = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "zstd": kgo.ZstdCompression(),
}

func compression(name string) kgo.Opt {
	switch name {
	case "lz4":
		return kgo.WithCompressor(lz4Frames{})
	case "snappy":
		return kgo.WithCompressor(snappyBlocks{})
	}
	return kgo.ProducerBatchCompression(compressions[name])
}

// snappyBlocks writes blocks of 32 KiB, as Java's producer does. The client makes one
// block of a whole batch, which is a little smaller but does not stay in the cache.
type snappyBlocks struct{}

// Compress implements kgo.Compressor.
func (snappyBlocks) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	const blockBytes = 32 << 10
	dst.Grow(len(src) + blockBytes) // a batch that needs more is sent as it is anyway
	return xerial.Encode(dst.AvailableBuffer(), src), kgo.CodecSnappy
}

// lz4Frames writes frames as Java's producer does: in blocks of 64 KiB, and with no
// checksum, since the batch has its own. The client's own frames take longer to
// write, and make every reader set 4 MiB aside for a block.
type lz4Frames struct{}

var lz4Writers = sync.Pool{New: func() any { return lz4.NewWriter(nil) }}

// Compress implements kgo.Compressor.
func (lz4Frames) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w := lz4Writers.Get().(*lz4.Writer)
	defer lz4Writers.Put(w)
	w.Reset(dst)
	if w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)) != nil {
		return nil, kgo.CodecError
	}
	if _, err := w.Write(src); errors.Join(err, w.Close()) != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
