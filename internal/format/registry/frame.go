package registry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/logical"
)

// A frame is one of these bytes and then the schema's ID or GUID. For Protobuf,
// the indexes that lead to the message follow. The frame is in a header, or
// else before the record.
const (
	idMarker   = 0
	guidMarker = 1

	valueHeader = "__value_schema_id"
)

var (
	errNoFrame    = errors.New("it does not start with a zero byte and a schema's ID, as a Schema Registry's records do, and no header names its schema")
	errBadIndexes = errors.New("its Protobuf message indexes are damaged")
)

// schemaID names a schema: by number, or by GUID if that is not zero.
type schemaID struct {
	number uint32
	guid   [16]byte
}

func (id schemaID) hasGUID() bool { return id.guid != [16]byte{} }

func (id schemaID) String() string {
	if g := id.guid; id.hasGUID() {
		return fmt.Sprintf("%x-%x-%x-%x-%x", g[:4], g[4:6], g[6:8], g[8:10], g[10:])
	}
	return strconv.FormatUint(uint64(id.number), 10)
}

func frameIn(headers []event.Header) (value []byte) {
	for _, header := range headers {
		if header.Name == valueHeader {
			value = header.Value
		}
	}
	return value
}

func cutID(frame []byte) (id schemaID, rest []byte, err error) {
	switch {
	case len(frame) >= 5 && frame[0] == idMarker:
		return schemaID{number: binary.BigEndian.Uint32(frame[1:])}, frame[5:], nil
	case len(frame) >= 17 && frame[0] == guidMarker:
		return schemaID{guid: [16]byte(frame[1:])}, frame[17:], nil
	}
	return id, nil, errNoFrame
}

// cutIndexes appends the indexes to path. A count of zero is short for the first message.
func cutIndexes(path []int, frame []byte) (_ []int, rest []byte, err error) {
	count, size := binary.Varint(frame)
	if size <= 0 || count < 0 || count > logical.MaxDepth {
		return nil, nil, errBadIndexes
	}
	for rest = frame[size:]; count > 0; count-- {
		index, size := binary.Varint(rest)
		if size <= 0 || index != int64(int32(index)) {
			return nil, nil, errBadIndexes
		}
		path = append(path, int(index))
		rest = rest[size:]
	}
	return path, rest, nil
}
