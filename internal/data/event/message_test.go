package event

import (
	"reflect"
	"testing"
)

func TestMessagesAreReadAndStored(t *testing.T) {
	headers := []Header{{"a", []byte("old")}, {"a", []byte("new")}, {"b", nil}}
	for _, c := range []struct {
		message    Message
		path, want string
	}{
		{Message{Key: []byte("42")}, "_key", `"42"`},
		{Message{Key: []byte{}}, "_key", `""`},
		{Message{}, "_key", ""},
		{Message{Key: []byte{0xFF}}, "_key", `"/w=="`},
		{Message{Key: []byte("{oops")}, "_key", `"{oops"`},
		{Message{Key: []byte("{\n \"id\": 7\n}")}, "_key", `{"id":7}`},
		{Message{Key: []byte(`{"schema":{},"payload":{"id":7}}`)}, "_key.id", "7"},
		{Message{Key: []byte{0, 1}, KeyJSON: []byte(`{"id":8}`)}, "_key.id", "8"},
		{Message{Headers: headers, Timestamp: 5}, "_headers", `{"a":"new","b":null}`},
	} {
		layout := new(Layout)
		path := layout.Path(c.path)
		batch := NewBatch(layout)
		e, twin := batch.Add(), batch.Add()
		e.Message = &c.message
		if err := e.Load([]byte("{}")); err != nil {
			t.Fatal(err)
		}
		if got := e.Fork().Get(path); string(got) != c.want {
			t.Errorf("%s of %+v is %s, want %s", c.path, c.message, got, c.want)
		}
		if err := new(Restorer).Restore(twin, e.AppendStored(nil)); err != nil || !reflect.DeepEqual(twin.Message, e.Message) {
			t.Errorf("%+v is restored as %+v, %v", e.Message, twin.Message, err)
		}
	}
}

func FuzzMessageValuesAreJSON(f *testing.F) {
	f.Add([]byte("{\"schema\": null,\n\"payload\": \"a \\\" b\"}"), "name")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		m, arena := Message{Key: append([]byte{}, data...), Headers: []Header{{name, data}}}, new(Arena)
		if key, headers := m.KeyValue(arena), m.HeadersValue(arena); Validate(key) != nil || Validate(headers) != nil {
			t.Errorf("got %q and %q", key, headers)
		}
	})
}
