package aggregate

import (
	"encoding/binary"
	"time"

	"example.com/garnish/internal/base/wire"
	"example.com/garnish/internal/data/decimal"
	"example.com/garnish/internal/data/event"
)

// MaxRows is how many rows AddColumn takes at once. So many short coefficients
// cannot overflow their sum.
const MaxRows = 64

// shortBytes is the length of the longest varint that is read as one word.
const shortBytes = 8

// Row is the operands of an event: a run of fields in some bytes.
type Row struct {
	At       event.Time
	From, To int
}

// AddColumn takes the next field off each row, and adds it as Add would. It makes
// no call for a count, nor for a sum of short numbers of one scale.
func (s *Summary) AddColumn(f Function, zone *time.Location, data []byte, rows []Row) {
	switch f {
	case Count, Distinct, ApproxDistinct, List:
		s.countColumn(data, rows)
	case Sum, Mean:
		s.sumColumn(data, rows)
	case Min, Max:
		s.extremeColumn(f, zone, data, rows)
	default:
		for i := range rows {
			s.Add(f, zone, rows[i].At, rows[i].cut(data))
		}
	}
}

func (r *Row) cut(data []byte) (field []byte) {
	field, rest := wire.CutField(data[r.From:r.To])
	r.From = r.To - len(rest)
	return field
}

func (s *Summary) countColumn(data []byte, rows []Row) {
	const empty = 1 // the whole of a field that has no bytes
	var count int64
	for i := range rows {
		if r := &rows[i]; r.From < r.To && data[r.From] == empty {
			r.From++
			count++
		} else if r.cut(data) != nil {
			count++
		}
	}
	s.count += count
}

func (s *Summary) sumColumn(data []byte, rows []Row) {
	var count, sum int64
	var head byte // that the short numbers share; see appendDecimal
	for i := range rows {
		r := &rows[i]
		if r.From+2 < r.To {
			size := int(data[r.From])
			own := data[r.From+1]
			end, varintBytes := r.From+size, size-2
			if count == 0 {
				head = own &^ 0x81
			}
			if own == head && varintBytes > 0 && varintBytes <= shortBytes && end <= r.To && end >= shortBytes {
				count++
				sum += lastVarint(data[end-shortBytes:end], varintBytes)
				r.From = end
				continue
			}
		}
		s.Add(Sum, nil, r.At, r.cut(data))
	}
	if count > 0 {
		s.count += count
		s.sum = s.sum.Add(decimal.New(sum, int(head>>1)))
	}
}

// extremeColumn compares each run of short numbers of one scale as integers, and chooses only its best.
func (s *Summary) extremeColumn(f Function, zone *time.Location, data []byte, rows []Row) {
	var best struct {
		operand []byte
		at      event.Time
		rank    int64 // the greater, the better
		scale   int
	}
	for i := range rows {
		at, operand := rows[i].At, rows[i].cut(data)
		if operand == nil {
			continue
		}
		s.count++
		if len(operand) == 0 {
			continue
		}
		rank, scale, isShort := decimal.ParseShort(operand)
		if f == Min {
			rank = -rank
		}
		if !isShort || scale != best.scale {
			s.choose(f, zone, best.at, best.operand)
			best.operand = nil
		}
		if !isShort {
			s.choose(f, zone, at, operand)
		} else if best.operand == nil || rank > best.rank || rank == best.rank && at < best.at {
			best.operand, best.at, best.rank, best.scale = operand, at, rank, scale
		}
	}
	s.choose(f, zone, best.at, best.operand)
}

// lastVarint reads the varint that ends a word, with no branch to mispredict.
func lastVarint(word []byte, sizeBytes int) int64 {
	n := binary.LittleEndian.Uint64(word) >> (8 * uint(shortBytes-sizeBytes) & 63)
	n = n&0x007F007F007F007F | n&0x7F007F007F007F00>>1
	n = n&0x00003FFF00003FFF | n&0x3FFF00003FFF0000>>2
	n = n&0x000000000FFFFFFF | n&0x0FFFFFFF00000000>>4
	return int64(n>>1) ^ -int64(n&1)
}
