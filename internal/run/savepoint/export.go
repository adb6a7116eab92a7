package savepoint

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"strconv"
	"unicode/utf8"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/state"
)

// exportVersion is that of the JSON Lines, whose fields are listed in line.go.
const exportVersion = 3

// ExportHeader writes the lines that precede the records. Progress may be nil.
func ExportHeader(w io.Writer, steps Steps, progress *Progress) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(preface{Version: exportVersion, Steps: steps}); err != nil || progress == nil {
		return err
	}
	return encoder.Encode(preface{Progress: progress})
}

// Export writes a line for each record. The steps say which keys have parts.
func Export(w io.Writer, steps Steps, records Records) error {
	var restorer event.Restorer
	out := bufio.NewWriterSize(w, 64<<10)
	batch := event.NewBatch(new(event.Layout))
	for record, err := range records {
		if err != nil {
			return err
		}
		o := object(append(out.AvailableBuffer(), '{')).text("step", record.Owner)
		if record.Kind == ParkedEvent {
			batch.Reset()
			e := batch.Add()
			if err := restorer.Restore(e, record.Parked.Event); err != nil {
				return err
			}
			o = o.event(e).wait(record)
		} else {
			s, _ := steps.Find(record.Owner)
			o = o.entry(s, record.Entry)
		}
		if _, err := out.Write(append(o, '}', '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

// object is JSON that is still open. It is built by hand because encoding/json
// would respell the JSON that it is given.
type object []byte

func (o object) name(name string) object {
	return append(event.AppendString(event.AppendComma(o), name), ':')
}

func (o object) text(name, text string) object { return event.AppendString(o.name(name), text) }

func (o object) time(name string, t event.Time) object {
	if t == event.NoTime {
		return o
	}
	return appendTime(o.name(name), t)
}

func (o object) base64(name string, data []byte) object {
	return append(base64.StdEncoding.AppendEncode(append(o.name(name+"_base64"), '"'), data), '"')
}

// json leaves nil out, and gives as JSON what comes back from a line unchanged.
func (o object) json(name string, data []byte) object {
	switch {
	case data == nil:
		return o
	case json.Valid(data) && utf8.Valid(data) && len(bytes.TrimSpace(data)) == len(data) && !bytes.ContainsAny(data, "\r\n"):
		return append(o.name(name), data...)
	}
	return o.base64(name, data)
}

// value is like json, but gives other printable text as it is.
func (o object) value(data []byte) object {
	if data != nil && !json.Valid(data) && bytes.Equal(appendLabel(nil, data), data) {
		return o.escaped("value_text", data)
	}
	return o.json("value", data)
}

// escaped leaves nil out, and gives other bytes as a label.
func (o object) escaped(name string, data []byte) object {
	if data == nil {
		return o
	}
	return event.AppendString(o.name(name), appendLabel(nil, data))
}

func nilIfEmpty(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return data
}

func (o object) entry(s Step, e state.Entry) object {
	piece := append([]byte{}, e.Piece...)
	value := append([]byte{}, e.Value...)
	if e.Kind == state.LocalEntry {
		return o.escaped("local", piece).value(value)
	}
	if key, ok := s.AppendKeyJSON(nil, e.Key); ok {
		o = append(o.name("key"), key...)
	} else {
		o = o.base64("key", e.Key)
	}
	if e.Kind == state.KeyedEntry {
		return o.escaped("piece", piece).value(value)
	}
	o = appendTime(o.name("timer"), e.At)
	return o.escaped("queue", []byte{e.Queue}).escaped("tag", nilIfEmpty(piece)).value(nilIfEmpty(value))
}

func (o object) event(e *event.Event) object {
	o = o.json("parked", e.JSON()).time("time", e.Time).time("watermark", e.Watermark).time("newest", e.Newest)
	if e.Change != event.Insert {
		o = o.text("change", changeNames[e.Change])
	}
	o = o.text("input", e.Input).escaped("origin", []byte(e.Place.Origin))
	o = object(strconv.AppendInt(o.name("line"), e.Place.Line, 10)).json("hidden", e.Hidden)
	m := e.Message
	if m == nil {
		return o
	}
	o = append(o.name("message"), '{').time("timestamp", m.Timestamp).escaped("key", m.Key).json("key_json", m.KeyJSON)
	if len(m.Headers) > 0 {
		o = append(o.name("headers"), '[')
		for _, header := range m.Headers {
			o = append(append(object(event.AppendComma(o)), '{').escaped("name", []byte(header.Name)).escaped("value", header.Value), '}')
		}
		o = append(o, ']')
	}
	return append(o, '}')
}

func (o object) wait(record *Record) object {
	p := &record.Parked
	o = o.time("since", p.Since.Wall).time("since_watermark", p.Since.Event).time("delayed_until", p.Due)
	o = o.escaped("order_line", nilIfEmpty(p.OrderLine)).escaped("key_line", nilIfEmpty(p.KeyLine))
	if p.Superseded {
		o = append(o.name("superseded"), "true"...)
	}
	return o
}
