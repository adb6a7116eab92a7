package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// chunkEncoder writes columns, each as one page of data after its dictionary, if it has one.
type chunkEncoder struct {
	out          *bytes.Buffer
	thrift       *thrift.Encoder
	numbers      numberDictionary
	definitions  []uint8
	runs         []byte
	page, packed []byte
}

var chunkEncoders = sync.Pool{New: func() any { return new(chunkEncoder) }}

// Flush appends the rows in a form that [Writer.Append] takes, and empties the group.
// That is the column chunks, their metadata with offsets from the first, and its length.
func (g *RowGroup) Flush(dst []byte) ([]byte, error) {
	e := chunkEncoders.Get().(*chunkEncoder)
	defer chunkEncoders.Put(e)
	e.out = bytes.NewBuffer(dst)
	e.thrift = newThriftEncoder(e.out)
	group := format.RowGroup{NumRows: int64(g.rows), Columns: make([]format.ColumnChunk, len(g.columns))}
	for i, leaf := range g.layout.leaves {
		chunk := &group.Columns[i].MetaData
		chunk.Type = g.layout.elements[leaf.number].Type.V
		if err := e.writeChunk(chunk, leaf, &g.columns[i]); err != nil {
			return nil, err
		}
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
		g.columns[i].reset()
	}
	shift(&group, -int64(len(dst)))
	g.rows = 0
	end := e.out.Len()
	err := e.thrift.Encode(&group)
	dst = binary.LittleEndian.AppendUint32(e.out.Bytes(), uint32(e.out.Len()-end))
	e.out, e.thrift = nil, nil
	return dst, err
}

func newThriftEncoder(out *bytes.Buffer) *thrift.Encoder {
	return thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(out))
}

func (e *chunkEncoder) writeChunk(chunk *format.ColumnMetaData, f *field, c *column) error {
	chunk.PathInSchema = f.path
	chunk.Codec = format.Snappy
	chunk.NumValues = int64(c.values + c.nulls)
	chunk.Encoding = []format.Encoding{format.Plain, format.RLE}
	dictionary, distinct, indexes := e.dictionaryOf(f, c)
	bounded := c.numbers
	if indexes != nil {
		bounded = e.numbers.distinct
		chunk.Encoding = append(chunk.Encoding, format.RLEDictionary)
		chunk.DictionaryPageOffset = int64(e.out.Len())
		header := format.DictionaryPageHeader{NumValues: int32(distinct), Encoding: format.Plain}
		err := e.writePage(chunk, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, dictionary)
		if err != nil {
			return err
		}
	}
	chunk.Statistics = statisticsOf(f, c, bounded)
	chunk.DataPageOffset = int64(e.out.Len())
	encoding, err := e.fillDataPage(f, c, indexes)
	if err != nil {
		return err
	}
	header := format.DataPageHeader{
		NumValues: int32(chunk.NumValues), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(c.nulls)},
	}
	return e.writePage(chunk, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, e.page)
}

// dictionaryOf returns no indexes for a column that is to be plain.
func (e *chunkEncoder) dictionaryOf(f *field, c *column) (page []byte, distinct int, indexes []int32) {
	if f.holdsBytes() && !c.isPlain {
		c.lookUp()
	}
	switch {
	case c.values == 0, c.isPlain, c.highs != nil, f.storage == booleanStorage:
	case f.holdsBytes() && len(c.dictionary.offsets) < c.values:
		return c.dictionary.plain, len(c.dictionary.offsets), c.indexes
	case f.holdsBytes():
		c.dropDictionary()
	case e.numbers.fill(c.numbers):
		e.page = appendNumbers(e.page[:0], f.storage, e.numbers.distinct, nil)
		return e.page, len(e.numbers.distinct), e.numbers.indexes
	}
	return nil, 0, nil
}

func (f *field) holdsBytes() bool { return f.storage == textStorage || f.storage == jsonStorage }

func (e *chunkEncoder) fillDataPage(f *field, c *column, indexes []int32) (_ format.Encoding, err error) {
	e.page = e.page[:0]
	if c.repeated {
		err = e.addLevels(c.repetitions, f.repetition)
	}
	e.definitions = c.appendDefinitions(e.definitions[:0], f.defined)
	if err := errors.Join(err, e.addLevels(e.definitions, f.defined)); err != nil {
		return 0, err
	}
	switch {
	case indexes != nil:
		e.runs, err = new(rle.DictionaryEncoding).EncodeInt32(e.runs[:0], indexes)
		e.page = append(e.page, e.runs...)
		return format.RLEDictionary, err
	case f.holdsBytes():
		e.page = append(e.page, c.bytes...)
	default:
		e.page = appendNumbers(e.page, f.storage, c.numbers, c.highs)
	}
	return format.Plain, nil
}

func (e *chunkEncoder) addLevels(levels []uint8, highest uint8) (err error) {
	encoding := rle.Encoding{BitWidth: bits.Len8(highest)}
	e.runs, err = encoding.EncodeLevels(e.runs[:0], levels)
	e.page = appendPlain(e.page, e.runs)
	return err
}

// appendNumbers appends values in the plain encoding.
func appendNumbers(dst []byte, s storage, numbers, highs []int64) []byte {
	switch s {
	case booleanStorage:
		start := len(dst)
		dst = append(dst, make([]byte, (len(numbers)+7)/8)...)
		for i, n := range numbers {
			dst[start+i/8] |= byte(n) << (i % 8)
		}
	case dateStorage:
		for _, n := range numbers {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
		}
	case decimalStorage:
		for i, n := range numbers {
			high := n >> 63
			if highs != nil {
				high = highs[i]
			}
			dst = binary.BigEndian.AppendUint64(dst, uint64(high))
			dst = binary.BigEndian.AppendUint64(dst, uint64(n))
		}
	default:
		for _, n := range numbers {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(n))
		}
	}
	return dst
}

func (e *chunkEncoder) writePage(chunk *format.ColumnMetaData, header format.PageHeader, page []byte) error {
	e.packed = slices.Grow(e.packed[:0], s2.MaxEncodedLen(len(page)))
	e.packed = s2.EncodeSnappy(e.packed[:cap(e.packed)], page)
	header.UncompressedPageSize = int32(len(page))
	header.CompressedPageSize = int32(len(e.packed))
	header.CRC = int32(crc32.ChecksumIEEE(e.packed))
	start := e.out.Len()
	if err := e.thrift.Encode(&header); err != nil {
		return err
	}
	headerBytes := e.out.Len() - start
	e.out.Write(e.packed)
	chunk.TotalUncompressedSize += int64(headerBytes + len(page))
	chunk.TotalCompressedSize += int64(headerBytes + len(e.packed))
	return nil
}
