package connector_test

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"example.com/garnish/connector"
	"example.com/garnish/connector/connectortest"
)

func TestAnIteratorIsASource(t *testing.T) {
	connectortest.TestSource(t, func(*testing.T) connectortest.Source {
		var held []connectortest.Event
		return connectortest.Source{
			New: func() connector.Source { return connector.FromSeq(slices.Values(held)) },
			Add: func(events []connectortest.Event) { held = append(held, events...) },
		}
	})
}

func TestAChannelIsASource(t *testing.T) {
	connectortest.TestSource(t, func(*testing.T) connectortest.Source {
		channel := make(chan connectortest.Event, 1000)
		return connectortest.Source{
			New: func() connector.Source { return connector.FromChannel(channel) },
			Add: func(events []connectortest.Event) {
				for _, event := range events {
					channel <- event
				}
			},
		}
	})
}

func TestAChannelIsASink(t *testing.T) {
	connectortest.TestSink(t, func(*testing.T) connectortest.Sink {
		channel := make(chan json.RawMessage, 10_000)
		var received [][]byte
		return connectortest.Sink{
			AtLeastOnce: true,
			New:         func() connector.Sink { return connector.ToChannel(channel) },
			Visible: func() [][]byte {
				for len(channel) > 0 {
					received = append(received, <-channel)
				}
				return received
			},
		}
	})
}

func TestAnIteratorThatHasShrunkIsNotResumed(t *testing.T) {
	reader, err := connector.FromSeq(slices.Values([]int{1, 2})).Open(t.Context(), "", []byte("3"))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	_, err = reader.Read(t.Context())
	if err == nil || !strings.Contains(err.Error(), "now ends after 2") {
		t.Errorf("the error is %v", err)
	}
}

func TestAValueThatIsNotJSONIsABadRecord(t *testing.T) {
	channel := make(chan any, 2)
	channel <- func() {}
	channel <- map[string]string{"a": "<b>"}
	close(channel)
	reader, _ := connector.FromChannel(channel).Open(t.Context(), "", nil)
	records, err := reader.Read(t.Context())
	if !errors.Is(err, io.EOF) || len(records) != 2 || records[0].Err == nil || string(records[1].JSON) != `{"a":"<b>"}` {
		t.Errorf("got %q, %v", records, err)
	}
}

func TestAFunctionConvertsItsArguments(t *testing.T) {
	pair := connector.Func2(func(name string, value any) (map[string]any, error) { return map[string]any{name: value}, nil })
	result, err := pair.Call([]json.RawMessage{[]byte(`"n"`), []byte("9007199254740993.10")})
	if err != nil || string(result) != `{"n":9007199254740993.10}` {
		t.Errorf("got %s, %v", result, err)
	}
	_, err = pair.Call([]json.RawMessage{[]byte("1"), []byte("1")})
	if err == nil || !strings.HasPrefix(err.Error(), "argument 1: ") {
		t.Errorf("the error is %v", err)
	}
}
