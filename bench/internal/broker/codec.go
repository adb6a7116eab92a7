package broker

import (
	"bytes"
	"errors"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Codec is a compression.type, by Kafka's name for it.
type Codec string

// Codecs has the ways to write each. The framing is that of Java's producer, since the client's own
// would put the peers' consumers on a slower path.
var Codecs = map[Codec]kgo.Opt{
	"none":   kgo.ProducerBatchCompression(kgo.NoCompression()),
	"snappy": kgo.WithCompressor(javaSnappy{}),
	"lz4":    kgo.WithCompressor(javaLZ4{}),
	"zstd":   kgo.ProducerBatchCompression(kgo.ZstdCompression()),
}

type javaSnappy struct{}

func (javaSnappy) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	dst.Grow(len(src))
	return xerial.Encode(dst.AvailableBuffer(), src), kgo.CodecSnappy
}

type javaLZ4 struct{}

func (javaLZ4) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w := lz4.NewWriter(dst)
	err := w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false))
	if _, writeErr := w.Write(src); errors.Join(err, writeErr, w.Close()) != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
