package pair

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/garnish/internal/data/event"
)

var errDamaged = errors.New("it is damaged; restore the state from a copy")

// A place is where an event is kept among those of its side and key. It is the
// event's time and a number that tells it from others of that time, both in a
// fixed width so that places sort by time: 2024-05-01T10:00:00.000000000Z 00000002.
type place string

const (
	numberDigits = 8
	placeBytes   = 48 // at most
)

func firstPlace(at event.Time) place { return place(appendTime(make([]byte, 0, placeBytes), at)) }

// appendLastPlace appends a text that sorts after all places of a time.
func appendLastPlace(dst []byte, at event.Time) []byte { return append(appendTime(dst, at), '~') }

func placeOf(at event.Time, n int) place {
	return place(appendDigits(append(appendTime(make([]byte, 0, placeBytes), at), ' '), n, numberDigits))
}

// appendTime adds the nanoseconds by hand, since a layout that has them is slow.
func appendTime(dst []byte, at event.Time) []byte {
	dst = at.Std().AppendFormat(dst, time.RFC3339)
	dst[len(dst)-1] = '.'
	return append(appendDigits(dst, at.Std().Nanosecond(), 9), 'Z')
}

func appendDigits(dst []byte, n, width int) []byte {
	var room [20]byte
	start := len(room)
	for ; n > 0 || start > len(room)-width; n /= 10 {
		start--
		room[start] = '0' + byte(n%10)
	}
	return append(dst, room[start:]...)
}

func (p place) time() (event.Time, error) {
	text, _, _ := strings.Cut(string(p), " ")
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return event.NoTime, fmt.Errorf("an event is kept under %q: %w", p, errDamaged)
	}
	return event.TimeOf(at), nil
}

// kept is an event that may yet get partners. The state's format 1 had no expired or retracted ones.
type kept struct {
	event      []byte
	paired     bool
	messageKey []byte // only of one that may leave alone
	// expired says that it has found no partner in time. If its side is outer, it has left alone at leftAt.
	expired bool
	leftAt  event.Time
	// retracted marks what is left of an event that was taken back. It still holds a visit together.
	retracted bool
}

const (
	retractedMark = `"retracted":true,`
	expiredStart  = `"expired":`
	keyStart      = `"message_key":"`
	keyEnd        = `",`
	pairedStart   = `"paired":true,"event":`
	aloneStart    = `"paired":false,"event":`
)

// MarshalJSON implements json.Marshaler.
func (k kept) MarshalJSON() ([]byte, error) {
	start := aloneStart
	if k.paired {
		start = pairedStart
	}
	text := append(make([]byte, 0, len(keyStart)+2*len(k.messageKey)+len(keyEnd)+len(start)+len(k.event)+len("{}")), '{')
	if k.retracted {
		text = append(text, retractedMark...)
	}
	if k.expired {
		text = append(strconv.AppendInt(append(text, expiredStart...), int64(k.leftAt), 10), ',')
	}
	if k.messageKey != nil {
		text = append(hex.AppendEncode(append(text, keyStart...), k.messageKey), keyEnd...)
	}
	return append(append(append(text, start...), k.event...), '}'), nil
}

// UnmarshalJSON reads only what MarshalJSON writes. The event is checked when it is emitted.
func (k *kept) UnmarshalJSON(text []byte) (err error) {
	text = bytes.TrimPrefix(text, []byte("{"))
	*k = kept{}
	text, k.retracted = bytes.CutPrefix(text, []byte(retractedMark))
	text, k.expired = bytes.CutPrefix(text, []byte(expiredStart))
	if k.expired {
		digits, rest, _ := bytes.Cut(text, []byte(","))
		at, err := strconv.ParseInt(string(digits), 10, 64)
		if err != nil {
			return errDamaged
		}
		k.leftAt, text = event.Time(at), rest
	}
	if digits, keyed := bytes.CutPrefix(text, []byte(keyStart)); keyed {
		digits, text, _ = bytes.Cut(digits, []byte(keyEnd))
		k.messageKey, err = hex.AppendDecode([]byte{}, digits)
	}
	rest, ok := bytes.CutPrefix(text, []byte(pairedStart))
	k.paired = ok
	if !ok {
		rest, ok = bytes.CutPrefix(text, []byte(aloneStart))
	}
	if err != nil || !ok || len(rest) == 0 {
		return errDamaged
	}
	k.event = bytes.Clone(rest[:len(rest)-1])
	return nil
}

// A period is the times from one to another, both included.
type period [2]event.Time

var always = period{event.MinTime, event.MaxTime}

func (p period) and(other period) period { return period{max(p[0], other[0]), min(p[1], other[1])} }

// A remainder is what a timer has left to do of a period. Any number of events may
// have one time, so it starts at a place.
type remainder struct {
	over   period
	number int // of the first place at the period's start
}

func (r remainder) first() place { return placeOf(r.over[0], r.number) }

// from returns what is left from a place on.
func (r remainder) from(where place) (remainder, error) {
	at, err := where.time()
	if err != nil {
		return r, err
	}
	_, digits, _ := strings.Cut(string(where), " ")
	number, err := strconv.Atoi(digits)
	return remainder{period{at, r.over[1]}, number}, err
}

// MarshalJSON writes [from,to,number], without a number that is 0.
func (r remainder) MarshalJSON() ([]byte, error) {
	text := strconv.AppendInt(append(make([]byte, 0, 48), '['), int64(r.over[0]), 10)
	text = strconv.AppendInt(append(text, ','), int64(r.over[1]), 10)
	if r.number != 0 {
		text = strconv.AppendInt(append(text, ','), int64(r.number), 10)
	}
	return append(text, ']'), nil
}

// UnmarshalJSON reads only what MarshalJSON writes.
func (r *remainder) UnmarshalJSON(text []byte) (err error) {
	first, rest, _ := bytes.Cut(bytes.Trim(text, "[]"), []byte(","))
	second, third, numbered := bytes.Cut(rest, []byte(","))
	from, fromErr := strconv.ParseInt(string(first), 10, 64)
	to, toErr := strconv.ParseInt(string(second), 10, 64)
	*r = remainder{over: period{event.Time(from), event.Time(to)}}
	if numbered {
		r.number, err = strconv.Atoi(string(third))
	}
	return errors.Join(fromErr, toErr, err)
}
