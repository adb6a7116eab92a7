package kinesis

import (
	"bytes"
	"crypto/md5"

	"google.golang.org/protobuf/encoding/protowire"
)

// The Kinesis Producer Library packs many records in one: a magic number, a Protobuf
// message, and the MD5 of that message.
const (
	aggregateMagic = "\xf3\x89\x9a\xc2"
	recordsField   = 3 // of AggregatedRecord
	dataField      = 3 // of Record
)

// unpack returns the events of a record, which is itself the only one unless it is a whole aggregate.
func unpack(data []byte) [][]byte {
	packed, ok := bytes.CutPrefix(data, []byte(aggregateMagic))
	if !ok || len(packed) < md5.Size {
		return [][]byte{data}
	}
	message, sum := packed[:len(packed)-md5.Size], packed[len(packed)-md5.Size:]
	records, ok := valuesOf(message, recordsField)
	if !ok || len(records) == 0 || md5.Sum(message) != [md5.Size]byte(sum) {
		return [][]byte{data}
	}
	for i, record := range records {
		values, ok := valuesOf(record, dataField)
		if !ok || len(values) != 1 {
			return [][]byte{data}
		}
		records[i] = values[0]
	}
	return records
}

// valuesOf returns those of a field that holds bytes or messages.
func valuesOf(message []byte, field protowire.Number) (values [][]byte, ok bool) {
	for len(message) > 0 {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil, false
		}
		if number == field && kind == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagLength:])
			values = append(values, value)
		}
		message = message[length:]
	}
	return values, true
}
