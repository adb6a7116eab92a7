package format_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquet "github.com/parquet-go/parquet-go/format"

	"example.com/garnish/internal/format"
)

// parquetWith returns a file of one row with a schema and one page header.
func parquetWith(t *testing.T, depth, columns int, codec parquet.CompressionCodec, packed []byte, unpackedBytes int32) string {
	t.Helper()
	marshal := func(value any) string {
		data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	page := marshal(&parquet.PageHeader{UncompressedPageSize: unpackedBytes, CompressedPageSize: int32(len(packed))}) + string(packed)
	file := parquet.FileMetaData{NumRows: 1, RowGroups: []parquet.RowGroup{{NumRows: 1, Columns: []parquet.ColumnChunk{{
		MetaData: parquet.ColumnMetaData{Type: parquet.Int32, Codec: codec, PathInSchema: []string{"a"}, DataPageOffset: 4, TotalCompressedSize: int64(len(page))},
	}}}}}
	for range depth {
		file.Schema = append(file.Schema, parquet.SchemaElement{Name: "a", NumChildren: thrift.New(int32(columns))})
	}
	for range columns {
		file.Schema = append(file.Schema, parquet.SchemaElement{Name: "a", Type: thrift.New(parquet.Int32)})
	}
	footer := marshal(&file)
	return "PAR1" + page + footer + string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))) + "PAR1"
}

// allocatedBy returns the bytes that f allocates, whether or not it keeps them.
func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLimitsAreRefusedInLittleMemory(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"header.csv", strings.Repeat("a,", 100_001), "limit of 100,000"},
		{"row.csv", "a,b\n1,2\n" + strings.Repeat(",", 2<<20) + "x\n", "limit of 100,000"},
		{"values.yaml", "[" + strings.Repeat("1,", 4<<20) + "]", "4 million"},
		{"sheet.xlsx", workbookWith(t, "", 5<<30), "limit of 4096 MiB"},
		{"understated.xlsx", workbookWith(t, "", 10), "damaged"},
		{"cell.xlsx", workbookWith(t, "<row><c><v>"+strings.Repeat("1", 5<<20)+"</v></c></row>", 0), "limit of 4 MiB"},
		{"deep.xlsx", workbookWith(t, strings.Repeat("<a>", 101), 0), "100 levels"},
		{"page.parquet", parquetWith(t, 1, 1, 0, nil, 2<<30-1), "limit of 1 GiB"},
		{"snappy.parquet", parquetWith(t, 1, 1, parquet.Snappy, binary.AppendUvarint(nil, 1<<31), 10), "more than its header says"},
		{"zstd.parquet", parquetWith(t, 1, 1, parquet.Zstd, bytes.Repeat(zstd.EncodeTo(nil, make([]byte, 1<<20)), 1000), 10), "more than its header says"},
		{"deep.parquet", parquetWith(t, 300, 1, 0, nil, 0), "more than 200 deep"},
		{"wide.parquet", parquetWith(t, 1, 100_001, 0, nil, 0), "limit of 100,000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			settings := format.Options{}
			settings.Source.Delimiter = ","
			if size := allocatedBy(func() { expectLast(t, read(t, c.name, c.text, settings, 1<<16), c.want) }); size > 256<<20 {
				t.Errorf("it took %d MiB", size>>20)
			}
		})
	}
}

// endless is what a small archive may unpack to.
type endless struct{ read *int }

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'a'
	}
	*e.read += len(p)
	return len(p), nil
}

func TestAnEndlessTextIsRefusedAtTheLimit(t *testing.T) {
	read := 0
	r, err := format.Open("f.yaml", func() (io.ReadCloser, error) { return io.NopCloser(endless{&read}), nil }, format.Options{})
	if expectLast(t, drain(t, r, 1, err), "limited to 64 MiB"); read > 65<<20 {
		t.Errorf("%d MiB were read", read>>20)
	}
}
