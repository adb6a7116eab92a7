package registry

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"example.com/garnish/internal/base/wait"
	"example.com/garnish/internal/config"
	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
)

// answering returns the decoder of a registry that gives these answers, by path and query, and checks no schema.
func answering(t *testing.T, answers map[string]any) *Decoder {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[r.URL.Path+"?"+r.URL.Query().Get("subject")]
		if !known {
			w.WriteHeader(http.StatusNotFound)
			answer = map[string]any{"error_code": 40403, "message": "not found"}
		}
		if err := json.NewEncoder(w).Encode(answer); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	d, err := NewDecoder(&config.Registry{URL: server.URL}, wait.Never, quiet)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func avroField(rest string) sr.Schema {
	return sr.Schema{Schema: `{"type":"record","name":"Row","fields":[{"name":"v",` + rest + `}]}`}
}

func proto3(text string) sr.Schema {
	return sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; package shop; ` + text}
}

func TestSchemasAreReadAsJavaReadsThem(t *testing.T) {
	const (
		meta     = `import "confluent/meta.proto"; import "google/protobuf/wrappers.proto"; `
		typed    = `[(confluent.field_meta) = {params: [{key: "connect.name", value: "io.debezium.time.%s"}]}]`
		spelt    = `repeated SizesEntry sizes = 1; message SizesEntry { option map_entry = true; string key = 1; int32 value = 2; }`
		inner    = `message First { int32 first = 1; } message Second { int32 second = 1; }`
		decimals = `"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"3"}`
	)
	for name, c := range map[string]struct {
		schema       sr.Schema
		record, want string
	}{
		"a map that is spelt out": {proto3(`message M { ` + spelt + ` }`), "00 0a05 0a0161 1002", `{"sizes":{"a":2}}`},
		"its entry counts":        {proto3(`message M { ` + spelt + inner + ` }`), "040002 0805", `{"first":5}`},
		"a plain map's does not":  {proto3(`message M { map<string, int32> sizes = 1; ` + inner + ` }`), "040002 0805", `{"second":5}`},
		"a common type":           {proto3(`import "google/type/month.proto"; message M { google.type.Month m = 1; }`), "00 0803", `{"m":"MARCH"}`},
		"a date in Protobuf":      {proto3(meta + `message M { int32 d = 1 ` + fmt.Sprintf(typed, "Date") + `; }`), "00 0801", `{"d":"1970-01-02"}`},
		"a wrapped timestamp": {proto3(meta + `message M { google.protobuf.Int64Value t = 1 ` + fmt.Sprintf(typed, "Timestamp") + `; }`),
			"00 0a02 0801", `{"t":"1970-01-01T00:00:00.001"}`},
		"a decimal with its scale": {proto3(`message M { VariableScaleDecimal d = 1; message VariableScaleDecimal { int32 scale = 1; bytes value = 2; } }`),
			"00 0a05 0801 12010f", `{"d":1.5}`},
		"null as a string's default":   {avroField(`"type":"string","default":null`), "0261", `{"v":"a"}`},
		"text as a number's default":   {avroField(`"type":["null","long"],"default":"none"`), "0204", `{"v":2}`},
		"a decimal with no precision":  {avroField(`"type":{"type":"bytes","logicalType":"decimal","scale":1}`), "020f", `{"v":"Dw=="}`},
		"more scale than precision":    {avroField(`"type":{"type":"bytes","logicalType":"decimal","precision":2,"scale":3,` + decimals + `}`), "020f", `{"v":0.015}`},
		"a timestamp in 32 bits":       {avroField(`"type":{"type":"int","logicalType":"timestamp-millis"}`), "02", `{"v":1}`},
		"a timestamp that has no zone": {avroField(`"type":{"type":"long","connect.name":"io.debezium.time.Timestamp"}`), "02", `{"v":"1970-01-01T00:00:00.001"}`},
		"Connect's types in JSON": {sr.Schema{Type: sr.TypeJSON, Schema: `{"additionalProperties":false,"properties":{"after":{"$ref":"#/definitions/row"}},
			"definitions":{"row":{"properties":{"again":{"$ref":"#/definitions/row"},"d":{"oneOf":[{"type":"null"},{"title":"io.debezium.time.Date"}]},
			"p":{"title":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"1"}}}}}}`},
			fmt.Sprintf("%x", `{"after":{"d":1,"p":"Dw=="}}`), `{"after":{"d":"1970-01-02","p":1.5}}`},
	} {
		d := answering(t, map[string]any{"/schemas/ids/1?": c.schema})
		if got := outcome(d.Decode(t.Context(), "by-type", debezium.Zoned, unhex("00 00000001"+c.record), nil, new(event.Arena))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAnIDIsReadInTheContextOfItsSubject(t *testing.T) {
	linked := avroField(`"type":"Size"`)
	linked.References = []sr.SchemaReference{{Name: "Size", Subject: "size", Version: 1}}
	d := answering(t, map[string]any{
		"/schemas/ids/1?own-value":             avroField(`"type":"long"`),
		"/schemas/ids/1?linked-value":          linked,
		"/schemas/ids/1/versions?linked-value": []sr.SubjectVersion{{Subject: ":.east:linked-value", Version: 1}},
		"/subjects/:.east:size/versions/1?":    sr.Schema{Schema: `{"type":"enum","name":"Size","symbols":["S","M"]}`},
	})
	for subject, want := range map[string]string{"own-value": `{"v":1}`, "linked-value": `{"v":"M"}`} {
		if got := outcome(d.Decode(t.Context(), subject, debezium.Unzoned, unhex("00 00000001 02"), nil, new(event.Arena))); got != want {
			t.Errorf("%s: got %s, want %s", subject, got, want)
		}
	}
}
