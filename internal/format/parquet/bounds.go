package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"example.com/garnish/internal/format/stream"
)

// The library takes whatever memory a file asks for, so these are checked first.
const (
	maxFooterBytes = 256 << 20
	maxPagesBytes  = 1 << 30 // of one page of each column, unpacked
)

var (
	errNoFooter = errors.New("it does not end with a footer")
	errPages    = fmt.Errorf("the pages of a row group unpack to more than the limit of %d GiB; write the file with smaller pages or row groups", maxPagesBytes>>30)
)

func readFooter(file *io.SectionReader) (*format.FileMetaData, error) {
	var end [8]byte
	at := file.Size() - int64(len(end))
	if _, err := file.ReadAt(end[:], at); err != nil || string(end[4:]) != "PAR1" {
		return nil, damaged(errNoFooter)
	}
	size := int64(binary.LittleEndian.Uint32(end[:]))
	if size > at {
		return nil, damaged(errNoFooter)
	}
	if size > maxFooterBytes {
		return nil, fmt.Errorf("the footer is larger than the limit of %d MiB; write several files, or larger row groups", maxFooterBytes>>20)
	}
	if err := stream.CheckMemory("the footer", size); err != nil {
		return nil, err
	}
	text := make([]byte, size)
	footer := new(format.FileMetaData)
	_, err := file.ReadAt(text, at-size)
	if err == nil {
		err = thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(text)).Decode(footer)
	}
	if err != nil {
		return nil, damaged(errors.New(err.Error())) // no cause may pass for the file's end
	}
	return footer, nil
}

// checkPages bounds what reading a row group will take.
func checkPages(file io.ReaderAt, group *format.RowGroup) error {
	const valueBytes = 8
	var total int64
	var trial unpacker
	buffer := bufio.NewReader(nil)
	for i := range group.Columns {
		column := &group.Columns[i].MetaData
		pages := io.NewSectionReader(file, cmp.Or(column.DictionaryPageOffset, column.DataPageOffset), max(column.TotalCompressedSize, 0))
		var largest int64
		for at := int64(0); at < pages.Size(); {
			var header format.PageHeader
			rest := io.NewSectionReader(pages, at, pages.Size()-at)
			buffer.Reset(rest)
			err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffer)).Decode(&header)
			read, _ := rest.Seek(0, io.SeekCurrent) // asking cannot fail
			at += read - int64(buffer.Buffered()) + int64(header.CompressedPageSize)
			if err != nil || header.CompressedPageSize < 0 || at > pages.Size() {
				return damaged(fmt.Errorf("a page of column %.100q has no valid header", column.PathInSchema))
			}
			values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues)
			largest = max(largest, int64(header.CompressedPageSize), int64(header.UncompressedPageSize), valueBytes*int64(values))
			if total+largest > maxPagesBytes {
				return errPages
			}
			if err := stream.CheckMemory("the pages of a row group", total+largest); err != nil {
				return err
			}
			if err := trial.check(column.Codec, &header, buffer); err != nil {
				return damaged(fmt.Errorf("a page of column %.100q: %s", column.PathInSchema, err.Error()))
			}
		}
		total += largest
	}
	return nil
}
