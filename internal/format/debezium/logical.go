package debezium

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"example.com/garnish/internal/event"
)

// converter appends the plain JSON for a value of a logical type that is not null.
type converter func(dst, value []byte) ([]byte, error)

const decimalType = "org.apache.kafka.connect.data.Decimal"

var converters = map[string]converter{
	"io.debezium.data.VariableScaleDecimal": appendVariableDecimal,

	"io.debezium.time.Date":              counted(appendDate),
	"org.apache.kafka.connect.data.Date": counted(appendDate),

	"io.debezium.time.Time":              clock(time.Millisecond),
	"io.debezium.time.MicroTime":         clock(time.Microsecond),
	"io.debezium.time.NanoTime":          clock(time.Nanosecond),
	"org.apache.kafka.connect.data.Time": clock(time.Millisecond),

	"io.debezium.time.Timestamp":              timestamp(time.Millisecond),
	"io.debezium.time.MicroTimestamp":         timestamp(time.Microsecond),
	"io.debezium.time.NanoTimestamp":          timestamp(time.Nanosecond),
	"org.apache.kafka.connect.data.Timestamp": timestamp(time.Millisecond),
}

// appendDecimal reads the base64 of a big-endian two's complement integer. A
// number, from decimal.format=NUMERIC, is already right.
func appendDecimal(dst, value []byte, scale int) ([]byte, error) {
	const mostBytes = 64 << 10 // PostgreSQL's longest numeric fits
	if event.IsNumber(value) {
		return append(dst, value...), nil
	}
	var scratch [48]byte
	unscaled, err := base64.StdEncoding.AppendDecode(scratch[:0], event.Text(value))
	if err != nil || value[0] != '"' || len(unscaled) == 0 || len(unscaled) > mostBytes {
		return nil, fmt.Errorf("%.40s is not a decimal in base64", value)
	}
	start := len(dst)
	if dst = appendSigned(dst, unscaled); dst[start] == '-' {
		start++
	}
	if scale <= 0 {
		for ; scale < 0 && dst[start] != '0'; scale++ {
			dst = append(dst, '0')
		}
		return dst, nil
	}
	digits := len(dst) - start
	if zeros := scale + 1 - digits; zeros > 0 {
		dst = append(dst, make([]byte, zeros)...)
		copy(dst[start+zeros:], dst[start:start+digits])
		for i := range zeros {
			dst[start+i] = '0'
		}
	}
	return slices.Insert(dst, len(dst)-scale, '.'), nil
}

func appendSigned(dst, twosComplement []byte) []byte {
	if len(twosComplement) <= 8 {
		n := int64(int8(twosComplement[0]))
		for _, b := range twosComplement[1:] {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(twosComplement)
	if twosComplement[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
	}
	return n.Append(dst, 10)
}

func appendVariableDecimal(dst, value []byte) ([]byte, error) {
	unscaled := event.Member(value, "value")
	if unscaled == nil {
		return nil, fmt.Errorf("%.40s is not a decimal with a scale and a value", value)
	}
	if isPlaceholder(unscaled) {
		return append(dst, unscaled...), nil
	}
	scale, err := parseScale(event.Member(value, "scale"))
	if err != nil {
		return nil, err
	}
	return appendDecimal(dst, unscaled, scale)
}

// counted converts a count of days or of parts of a second to text.
func counted(format func(dst []byte, count int64) []byte) converter {
	return func(dst, value []byte) ([]byte, error) {
		count, err := strconv.ParseInt(string(value), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%.40s is not the integer that the schema promises for a date or time", value)
		}
		return append(format(append(dst, '"'), count), '"'), nil
	}
}

func appendDate(dst []byte, days int64) []byte {
	return time.Unix(days*24*60*60, 0).UTC().AppendFormat(dst, time.DateOnly)
}

// clock allows for MySQL's TIME, which runs from -838:59:59 to 838:59:59.
func clock(unit time.Duration) converter {
	perHour := int64(time.Hour / unit)
	return counted(func(dst []byte, count int64) []byte {
		hours, rest := count/perHour, count%perHour
		if count < 0 {
			dst, hours, rest = append(dst, '-'), -hours, -rest
		}
		if hours < 10 {
			dst = append(dst, '0')
		}
		return time.Unix(0, rest*int64(unit)).UTC().AppendFormat(strconv.AppendInt(dst, hours, 10), ":04:05.999999999")
	})
}

// timestamp takes a column with no zone to be in UTC, as Debezium did to count it.
func timestamp(unit time.Duration) converter {
	// PostgreSQL's driver stands for the infinities with counts this near the limits.
	const infinite = math.MaxInt64 - 24*60*60*1000
	perSecond := int64(time.Second / unit)
	return counted(func(dst []byte, count int64) []byte {
		switch {
		case count > infinite:
			return append(dst, "infinity"...)
		case count < -infinite:
			return append(dst, "-infinity"...)
		}
		return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC().AppendFormat(dst, time.RFC3339Nano)
	})
}
