package savepoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
	"example.com/garnish/internal/state/waitqueue"
	"example.com/garnish/internal/task/operator"
)

// preface is a line of an export that is no record.
type preface struct {
	Version  int       `json:"garnish_state,omitempty"`
	Steps    Steps     `json:"steps,omitempty"`
	Progress *Progress `json:"progress,omitempty"`
}

// entryLine is a value, a timer or a local value.
type entryLine struct {
	Step        string          `json:"step"`
	Key         json.RawMessage `json:"key"`
	KeyBase64   []byte          `json:"key_base64"`
	Piece       label           `json:"piece"`
	Local       label           `json:"local"`
	Timer       Time            `json:"timer"`
	Queue       label           `json:"queue"`
	Tag         label           `json:"tag"`
	Value       json.RawMessage `json:"value"`
	ValueBase64 []byte          `json:"value_base64"`
	ValueText   label           `json:"value_text"`
}

var changeNames = [...]string{event.Insert: "", event.Provisional: "provisional", event.Retraction: "retraction"}

// parkedLine is a parked event.
type parkedLine struct {
	Step         string          `json:"step"`
	Parked       json.RawMessage `json:"parked"`
	ParkedBase64 []byte          `json:"parked_base64"`
	Time         Time            `json:"time"`
	Watermark    Time            `json:"watermark"`
	Newest       Time            `json:"newest"`
	Change       string          `json:"change"`
	Input        string          `json:"input"`
	Origin       label           `json:"origin"`
	Line         int64           `json:"line"`
	Hidden       json.RawMessage `json:"hidden"`
	HiddenBase64 []byte          `json:"hidden_base64"`
	Message      *messageLine    `json:"message"`

	Since          Time  `json:"since"`
	SinceWatermark Time  `json:"since_watermark"`
	DelayedUntil   Time  `json:"delayed_until"`
	OrderLine      label `json:"order_line"`
	KeyLine        label `json:"key_line"`
	Superseded     bool  `json:"superseded"`
}

type messageLine struct {
	Timestamp     Time            `json:"timestamp"`
	Key           label           `json:"key"`
	KeyJSON       json.RawMessage `json:"key_json"`
	KeyJSONBase64 []byte          `json:"key_json_base64"`
	Headers       []struct {
		Name  label `json:"name"`
		Value label `json:"value"`
	} `json:"headers"`
}

// decodeLine refuses a field that the line's kind does not have.
func decodeLine[T any](text []byte) (line T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&line)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return line, fmt.Errorf("%s cannot be this %s", wrong.Field, wrong.Value)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return line, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return line, nil
}

// either returns whichever form of a field was given, or nil.
func either(name string, plain json.RawMessage, decoded []byte) ([]byte, error) {
	if plain == nil {
		return decoded, nil
	} else if decoded != nil {
		return nil, fmt.Errorf("the line has both %s and %[1]s_base64; remove one", name)
	}
	return plain, nil
}

func (l *entryLine) entry(s Step, isTimer bool) (e state.Entry, err error) {
	e.Value, err = either("value", l.Value, l.ValueBase64)
	if err != nil {
		return e, err
	}
	if l.ValueText != nil && e.Value != nil {
		return e, errors.New("the line has both value_text and another value; remove one")
	} else if l.ValueText != nil {
		e.Value = l.ValueText
	}
	e.Key, err = either("key", l.Key, l.KeyBase64)
	if err != nil {
		return e, err
	}
	keyed, timerFields := e.Key != nil, l.Queue != nil || l.Tag != nil
	switch {
	case isTimer && keyed && len(l.Queue) == 1 && l.Piece == nil && l.Local == nil:
		e.Kind = state.TimerEntry
		e.At = l.Timer.Value()
		e.Queue = l.Queue[0]
		e.Piece = l.Tag
	case isTimer || timerFields:
		return e, errors.New("a timer has step, key, timer and a queue of one letter, and may have tag and value")
	case e.Value == nil:
		return e, errors.New("the line has no value; garnish state delete removes a key")
	case keyed && l.Piece != nil && l.Local == nil:
		e.Kind, e.Piece = state.KeyedEntry, l.Piece
	case !keyed && l.Piece == nil && l.Local != nil:
		e.Kind, e.Piece = state.LocalEntry, l.Local
	default:
		return e, errors.New("a value belongs either to a key and a piece, or to a local name")
	}
	if l.Key != nil {
		e.Key, err = s.ParseKey(l.Key)
	}
	return e, err
}

// parked uses e to build the stored event.
func (l *parkedLine) parked(e *event.Event) (p operator.SavedEvent, err error) {
	text, textErr := either("parked", l.Parked, l.ParkedBase64)
	hidden, hiddenErr := either("hidden", l.Hidden, l.HiddenBase64)
	err = cmp.Or(textErr, hiddenErr, e.Load(text))
	if err != nil {
		return p, fmt.Errorf("the parked event: %w", err)
	}
	e.Time = l.Time.Value()
	e.Watermark = l.Watermark.Value()
	e.Newest = l.Newest.Value()
	change := slices.Index(changeNames[:], l.Change)
	if change < 0 {
		return p, fmt.Errorf("change cannot be %q; leave it out, or write provisional or retraction", l.Change)
	}
	e.Change = event.Change(change)
	e.Input = l.Input
	e.Hidden = hidden
	e.Place = event.Place{Origin: string(l.Origin), Line: l.Line}
	if m := l.Message; m != nil {
		e.Message = &event.Message{Timestamp: m.Timestamp.Value(), Key: m.Key}
		e.Message.KeyJSON, err = either("key_json", m.KeyJSON, m.KeyJSONBase64)
		if err != nil {
			return p, err
		}
		for _, header := range m.Headers {
			e.Message.Headers = append(e.Message.Headers, event.Header{Name: string(header.Name), Value: header.Value})
		}
	}
	since := cmp.Or(l.Since, TimeOf(event.TimeOf(time.Now())))
	p = operator.SavedEvent{
		Event: e.AppendStored(nil), Since: waitqueue.Moment{Wall: since.Value(), Event: l.SinceWatermark.Value()},
		Due: l.DelayedUntil.Value(), OrderLine: l.OrderLine, KeyLine: l.KeyLine, Superseded: l.Superseded,
	}
	if len(p.KeyLine) > 0 && slices.Equal(p.KeyLine, p.OrderLine) {
		return p, errors.New("order_line and key_line are the same; remove both")
	}
	if new(event.Restorer).Restore(e, p.Event) != nil {
		return p, errors.New("hidden must be an object, and key_json a JSON value")
	}
	return p, nil
}
