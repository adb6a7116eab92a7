package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"example.com/garnish/internal/format/logical"
)

// scalar appends a column's value, which is not null, as JSON.
type scalar func(dst []byte, v parquet.Value) ([]byte, error)

func scalarOf(element *format.SchemaElement) (scalar, error) {
	stored := element.Type.V
	isBytes := stored == format.ByteArray || stored == format.FixedLenByteArray
	isInteger := stored == format.Int32 || stored == format.Int64
	var annotated scalar
	fits := isBytes
	switch t := annotationOf(element).(type) {
	case *format.StringType, *format.EnumType:
		annotated = appendText
	case *format.JsonType:
		annotated = appendJSON
	case *format.UUIDType:
		annotated, fits = appendUUID, isBytes && element.TypeLength.V == 16
	case *format.Float16Type:
		annotated, fits = appendHalf, isBytes && element.TypeLength.V == 2
	case *format.DecimalType:
		annotated = decimal(int(t.Scale), isBytes)
		fits = isBytes || isInteger
	case *format.DateType:
		annotated = timeOf(logical.Date())
		fits = isInteger
	case *format.TimeType:
		annotated = timeOf(logical.Clock(t.Unit.Value.Duration()))
		fits = isInteger
	case *format.TimestampType:
		annotated = timeOf(logical.Local(t.Unit.Value.Duration()))
		fits = isInteger
		if t.IsAdjustedToUTC {
			annotated = timeOf(logical.Instant(t.Unit.Value.Duration()))
		}
	case *format.IntType:
		annotated, fits = appendUnsigned, isInteger
		if t.IsSigned {
			annotated = appendStored
		}
	default:
		return appendStored, nil
	}
	if !fits {
		return nil, damaged(fmt.Errorf("its type cannot be stored as %s", stored))
	}
	return annotated, nil
}

// annotationOf returns a column's logical type, or what stood for it in older files.
func annotationOf(element *format.SchemaElement) format.LogicalTypeValue {
	if element.LogicalType.Value != nil || !element.ConvertedType.Valid {
		return element.LogicalType.Value
	}
	millis := format.TimeUnit{Value: new(format.MilliSeconds)}
	micros := format.TimeUnit{Value: new(format.MicroSeconds)}
	switch element.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return new(format.StringType)
	case deprecated.Json:
		return new(format.JsonType)
	case deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return new(format.IntType)
	default:
		return nil
	}
}

func integer(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendStored(dst []byte, v parquet.Value) ([]byte, error) {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean()), nil
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, integer(v), 10), nil
	case parquet.Float:
		return appendFloat(dst, float64(v.Float()), 32), nil
	case parquet.Double:
		return appendFloat(dst, v.Double(), 64), nil
	case parquet.Int96:
		return append(int96Time(v.Int96()).AppendFormat(append(dst, '"'), time.RFC3339Nano), '"'), nil
	default:
		return logical.AppendBase64(dst, v.ByteArray()), nil
	}
}

// int96Time reads Spark's timestamp: nanoseconds of a Julian day. Spark counts
// microseconds in 64 bits and lets them wrap as it moves the epoch, so this wraps them back.
func int96Time(words deprecated.Int96) time.Time {
	const julian1970, microsPerDay = 2_440_588, 24 * 60 * 60 * 1_000_000
	days := int64(int32(words[2]))
	nanos := int64(words[1])<<32 | int64(words[0])
	return time.UnixMicro((days-julian1970)*microsPerDay + nanos/1000).Add(time.Duration(nanos % 1000)).UTC()
}

// appendFloat takes NaN for a gap, which is what pandas and NumPy mean by it.
func appendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) {
		return append(dst, "null"...)
	}
	return logical.AppendFloat(dst, f, bits)
}

func appendUnsigned(dst []byte, v parquet.Value) ([]byte, error) {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(v.Uint32()), 10), nil
	}
	return strconv.AppendUint(dst, v.Uint64(), 10), nil
}

func appendText(dst []byte, v parquet.Value) ([]byte, error) {
	return logical.AppendString(dst, v.ByteArray())
}

func appendJSON(dst []byte, v parquet.Value) ([]byte, error) {
	compact := bytes.NewBuffer(dst)
	if json.Compact(compact, v.ByteArray()) != nil {
		return nil, errors.New("the value is not valid JSON")
	}
	return compact.Bytes(), nil
}

func appendUUID(dst []byte, v parquet.Value) ([]byte, error) {
	id := v.ByteArray()
	return fmt.Appendf(dst, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:]), nil
}

func appendHalf(dst []byte, v parquet.Value) ([]byte, error) {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent := int(bits >> 10 & 0x1F)
	fraction := float64(bits & 0x3FF)
	size := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		size = math.Ldexp(fraction, -24)
	case exponent == 0x1F && fraction == 0:
		size = math.Inf(1)
	case exponent == 0x1F:
		size = math.NaN()
	}
	return appendFloat(dst, math.Copysign(size, float64(int16(bits))), 32), nil
}

func decimal(scale int, isBytes bool) scalar {
	return func(dst []byte, v parquet.Value) ([]byte, error) {
		if isBytes {
			return logical.AppendDecimal(dst, v.ByteArray(), scale)
		}
		return logical.AppendDecimal(dst, binary.BigEndian.AppendUint64(nil, uint64(integer(v))), scale)
	}
}

func timeOf(t *logical.Time) scalar {
	return func(dst []byte, v parquet.Value) ([]byte, error) { return t.Append(dst, integer(v)), nil }
}
