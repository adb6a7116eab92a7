package step

import (
	"bytes"
	"encoding/json"
	"strconv"

	"example.com/garnish/internal/data/event"
)

// Every value that is added reads and writes an extent, so the usual one, which is open and
// has had no result, is spared reflection. Its text is what encoding/json would write.

// plainExtent is an extent without its methods.
type plainExtent extent

const (
	startMember = `{"Start":`
	lenMember   = `,"Len":`
	inputMember = `,"Input":"`
	inputEnd    = `"}`
)

// MarshalJSON implements json.Marshaler.
func (w extent) MarshalJSON() ([]byte, error) {
	if w.Purged != 0 || w.Closed || w.Emitted || w.Input == "" {
		return json.Marshal(plainExtent(w))
	}
	text := strconv.AppendInt(append(make([]byte, 0, 64+len(w.Input)), startMember...), int64(w.Start), 10)
	text = strconv.AppendInt(append(text, lenMember...), int64(w.Len), 10)
	return append(event.AppendString(append(text, `,"Input":`...), w.Input), '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (w *extent) UnmarshalJSON(text []byte) error {
	start, rest, _ := bytes.Cut(bytes.TrimPrefix(text, []byte(startMember)), []byte(lenMember))
	count, rest, _ := bytes.Cut(rest, []byte(inputMember))
	input, ends := bytes.CutSuffix(rest, []byte(inputEnd))
	at, startErr := strconv.ParseInt(string(start), 10, 64)
	length, lenErr := strconv.Atoi(string(count))
	if startErr != nil || lenErr != nil || !ends || bytes.ContainsAny(input, `"\`) {
		return json.Unmarshal(text, (*plainExtent)(w))
	}
	*w = extent{Start: event.Time(at), Len: length, Input: string(input)}
	return nil
}
