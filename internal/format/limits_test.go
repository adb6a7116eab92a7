package format_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquet "github.com/parquet-go/parquet-go/format"

	"example.com/garnish/internal/data/source"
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

func workbookClaiming(t *testing.T, part string, bytes uint64) string {
	t.Helper()
	return zipped(t, workbookParts(""), map[string]uint64{part: bytes})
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
		{"zeros.log", "a long first line\n" + strings.Repeat("\x00", 11<<20), "limit of 64 MiB once"},
		{"zeros.csv", "a long header\n" + strings.Repeat("\x00", 11<<20), "limit of 64 MiB once"},
		{"values.yaml", "[" + strings.Repeat("1,", 4<<20) + "]", "4 million"},
		{"sheet.xlsx", workbookClaiming(t, "s.xml", 5<<30), "limit of 4096 MiB"},
		{"strings.xlsx", workbookClaiming(t, "t.xml", 513<<20), "limit of 512 MiB"},
		{"styles.xlsx", workbookClaiming(t, "f.xml", 65<<20), "limit of 64 MiB"},
		{"deep.yaml", "- a: " + strings.Repeat("[", 1001) + strings.Repeat("]", 1001), "nested more than 1000 deep"},
		{"keys.yaml", strings.Repeat("? ", 4<<20), "4 million"},
		{"understated.xlsx", workbookClaiming(t, "s.xml", 10), "damaged"},
		{"cell.xlsx", workbookWith(t, "<row><c><v>"+strings.Repeat("1", 5<<20)+"</v></c></row>"), "limit of 4 MiB"},
		{"deep.xlsx", workbookWith(t, strings.Repeat("<a>", 101)), "100 levels"},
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

func TestWhatIsHeldWholeMustFitTheMemoryLimit(t *testing.T) {
	const rows = 300_000
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(64 << 20))
	for name, text := range map[string]string{
		"f.yaml":      strings.Repeat("- a: 1\n", rows),
		"text.xlsx":   workbookClaiming(t, "t.xml", 100<<20),
		"styles.xlsx": workbookClaiming(t, "f.xml", 60<<20),
		"f.parquet":   parquetWith(t, 1, 1, 0, nil, 100<<20),
	} {
		expectLast(t, read(t, name, text, format.Options{}, 1), "the limit is 64 MiB; save the data as CSV or JSON Lines, or raise --memory-limit")
	}
	if _, err := openText("f.yaml", opener(strings.Repeat("---\na: 1\n", rows)), format.Options{}); err != nil {
		t.Errorf("documents are parsed one at a time, but got %v", err)
	}
}

func TestLongNamesDoNotMultiplyAChunk(t *testing.T) {
	r, err := openText("f.csv", opener("a,"+strings.Repeat("n", 100_000)+"\n"+strings.Repeat("1,1\n", 1000)), format.Options{})
	c := source.Chunk{Size: 1 << 16}
	if err == nil {
		err = r.Read(t.Context(), &c)
	}
	c.Decode()
	if err != nil || len(c.Records)*len(c.Records[0].JSON) > 100*c.Size {
		t.Errorf("got %d records, and %v", len(c.Records), err)
	}
}

// sparse is a file of zeros, but for its two ends.
type sparse struct {
	io.ReadCloser
	head, tail string
	size       int64
}

func (s sparse) Section() *io.SectionReader { return io.NewSectionReader(s, 0, s.size) }

func (s sparse) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	if offset == 0 {
		copy(p, s.head)
	} else if offset == s.size-int64(len(s.tail)) {
		copy(p, s.tail)
	}
	return len(p), nil
}

func TestAHugeFooterIsNotRead(t *testing.T) {
	file := sparse{io.NopCloser(nil), "PAR1", string(binary.LittleEndian.AppendUint32(nil, 257<<20)) + "PAR1", 1 << 30}
	r, err := openText("f.parquet", func() (io.ReadCloser, error) { return file, nil }, format.Options{})
	expectLast(t, drain(t, r, 1, err), "limit of 256 MiB")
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
	r, err := openText("f.yaml", func() (io.ReadCloser, error) { return io.NopCloser(endless{&read}), nil }, format.Options{})
	expectLast(t, drain(t, r, 1, err), "limited to 64 MiB")
	if read > 65<<20 {
		t.Errorf("%d MiB were read", read>>20)
	}
}
