package parquet

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

var errUnderstated = errors.New("it unpacks to more than its header says")

// unpacker tries pages out, without keeping what they unpack to. The library
// would go past the size that a page states, for as long as there is memory.
type unpacker struct {
	gzip gzip.Reader
	zstd *zstd.Decoder // nil until it is needed; it starts no goroutine
}

func (u *unpacker) check(codec format.CompressionCodec, header *format.PageHeader, page *bufio.Reader) (err error) {
	allowed := int64(header.UncompressedPageSize)
	packed := &io.LimitedReader{R: page, N: int64(header.CompressedPageSize)}
	if v2 := header.DataPageHeaderV2; v2.Valid { // its levels are never packed
		if v2.V.IsCompressed.Valid && !v2.V.IsCompressed.V {
			return nil
		}
		if _, err := io.CopyN(io.Discard, packed, int64(v2.V.RepetitionLevelsByteLength)+int64(v2.V.DefinitionLevelsByteLength)); err != nil {
			return err
		}
	}
	if packed.N == 0 {
		return nil
	}
	var content io.Reader
	switch codec {
	case format.Snappy:
		size, err := binary.ReadUvarint(page)
		if size > uint64(max(allowed, 0)) {
			return errUnderstated
		}
		return err
	case format.Gzip:
		content = &u.gzip
		err = u.gzip.Reset(packed)
	case format.Brotli:
		content = brotli.NewReader(packed)
	case format.Zstd:
		if u.zstd == nil {
			u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
			if err != nil {
				return err
			}
		}
		content, err = u.zstd, u.zstd.Reset(packed)
	default:
		return nil // LZ4 cannot grow more than 255 times
	}
	if err != nil {
		return err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(content, allowed+1))
	if size > allowed {
		return errUnderstated
	}
	return err
}

var codecs = parquet.FileCompressionCodecs(
	mayBeEmpty{&parquet.Snappy}, mayBeEmpty{&parquet.Gzip}, mayBeEmpty{&parquet.Brotli}, mayBeEmpty{&parquet.Zstd}, mayBeEmpty{&parquet.Lz4Raw},
)

// mayBeEmpty takes no bytes for no values, as some writers leave a version 2 page of nulls.
type mayBeEmpty struct{ compress.Codec }

func (c mayBeEmpty) Decode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Decode(dst, src)
}
