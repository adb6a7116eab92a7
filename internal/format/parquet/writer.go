package parquet

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const magic = "PAR1"

// Writer makes a file of row groups, which may have been encoded on any core.
type Writer struct {
	// Notes go into the file's metadata.
	Notes map[string]string

	out     io.Writer
	written int64
	footer  format.FileMetaData
}

// NewWriter starts a file.
func (l *Layout) NewWriter(out io.Writer) (*Writer, error) {
	footer := format.FileMetaData{Version: 1, Schema: l.elements, CreatedBy: "garnish version 1 (build 1)", RowGroups: []format.RowGroup{}}
	for range l.leaves {
		footer.ColumnOrders = append(footer.ColumnOrders, format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
	}
	_, err := io.WriteString(out, magic)
	return &Writer{out: out, written: int64(len(magic)), footer: footer}, err
}

// Append adds what [RowGroup.Flush] made under the same layout.
func (w *Writer) Append(flushed []byte) error {
	end := len(flushed) - lengthBytes
	start := end - int(binary.LittleEndian.Uint32(flushed[end:]))
	metadata := bytes.Clone(flushed[start:end]) // what is decoded points into it
	var group format.RowGroup
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(metadata)).Decode(&group); err != nil {
		return err
	}
	shift(&group, w.written)
	w.add(group)
	_, err := w.out.Write(flushed[:start])
	return err
}

// Copy adds the rows of a file that a Writer made under an equal layout.
func (w *Writer) Copy(file *io.SectionReader) error {
	footer, err := readFooter(file)
	if err != nil {
		return err
	}
	for _, group := range footer.RowGroups {
		if _, err := io.CopyN(w.out, io.NewSectionReader(file, group.FileOffset, group.TotalCompressedSize), group.TotalCompressedSize); err != nil {
			return err
		}
		shift(&group, w.written-group.FileOffset)
		w.add(group)
	}
	return nil
}

func (w *Writer) add(group format.RowGroup) {
	group.FileOffset = w.written
	w.written += group.TotalCompressedSize
	w.footer.NumRows += group.NumRows
	w.footer.RowGroups = append(w.footer.RowGroups, group)
}

// shift moves a row group's offsets.
func shift(group *format.RowGroup, by int64) {
	for i := range group.Columns {
		chunk := &group.Columns[i].MetaData
		chunk.DataPageOffset += by
		if slices.Contains(chunk.Encoding, format.RLEDictionary) {
			chunk.DictionaryPageOffset += by
		}
	}
}

// Close writes the footer.
func (w *Writer) Close() error {
	for _, key := range slices.Sorted(maps.Keys(w.Notes)) {
		w.footer.KeyValueMetadata = append(w.footer.KeyValueMetadata, format.KeyValue{Key: key, Value: w.Notes[key]})
	}
	var footer bytes.Buffer
	if err := newThriftEncoder(&footer).Encode(&w.footer); err != nil {
		return err
	}
	_, err := w.out.Write(append(binary.LittleEndian.AppendUint32(footer.Bytes(), uint32(footer.Len())), magic...))
	return err
}

// ReadNotes returns the metadata of a file.
func ReadNotes(file *io.SectionReader) (notes map[string]string, err error) {
	defer survive(&err)
	footer, err := readFooter(file)
	if err != nil {
		return nil, err
	}
	notes = map[string]string{}
	for _, note := range footer.KeyValueMetadata {
		notes[note.Key] = note.Value
	}
	return notes, nil
}
