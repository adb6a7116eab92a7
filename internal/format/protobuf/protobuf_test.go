package protobuf

import (
	"encoding/hex"
	"strings"
	"testing"

	"example.com/garnish/internal/data/event"
	"example.com/garnish/internal/format/debezium"
)

func compile(t testing.TB, fields string) *Schema {
	t.Helper()
	s, err := Compile(`syntax = "proto3"; package shop;
		import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/wrappers.proto";
		import "google/protobuf/struct.proto"; import "google/protobuf/any.proto"; import "confluent/type/decimal.proto";
		import "google/type/date.proto"; import "google/type/timeofday.proto"; import "line.proto";
		message M {`+fields+`} enum Size { SMALL = 0; LARGE = 1; }`,
		map[string]string{"line.proto": `syntax = "proto3"; package shop; message Line { int32 n = 1; }`}, debezium.Unzoned)
	if err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	return s
}

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The bytes are worked out from the specification.
var records = []struct{ fields, binary, json string }{
	{`int32 order_id = 1;`, "08 9601", `{"order_id":150}`},
	{`string b = 2; int64 a = 1; bool c = 3; Size d = 4; repeated Line e = 5; Line f = 6; optional int32 g = 7;`, "",
		`{"b":"","a":0,"c":false,"d":"SMALL","e":[],"f":null,"g":null}`},
	{`int64 a = 1; uint64 b = 2; sint32 c = 3;`, "08 ffffffffffffffff7f 10 ffffffffffffffffff01 18 03", `{"a":9223372036854775807,"b":18446744073709551615,"c":-2}`},
	{`float a = 1; bytes b = 2;`, "0d cdcccc3d 12 02 00ff", `{"a":0.1,"b":"AP8="}`},
	{`repeated Size a = 1;`, "0a 02 01 07", `{"a":["LARGE",7]}`},
	{`map<int32, string> a = 1;`, "0a05 0801 120178 0a05 0802 120179", `{"a":{"1":"x","2":"y"}}`},
	{`oneof o { int32 a = 1; string b = 2; }`, "08 00", `{"a":0,"b":null}`},
	{`M next = 1;`, "0a 02 0a 00", `{"next":{"next":{"next":null}}}`},
	{`google.protobuf.Timestamp a = 1;`, "0a 04 0801 1001", `{"a":"1970-01-01T00:00:01.000000001Z"}`},
	{`google.protobuf.Duration a = 1;`, "0a 02 0803", `{"a":"3s"}`},
	{`google.protobuf.Int64Value a = 1;`, "0a 02 0803", `{"a":3}`},
	{`google.protobuf.Struct a = 1;`, "0a 09 0a07 0a016b 1202 2001", `{"a":{"k":true}}`},
	{`google.protobuf.Any a = 1;`, "0a 11 0a0b 782f73686f702e4c696e65 1202 0805", `{"a":{"@type":"x/shop.Line","n":5}}`},
	{`google.protobuf.Any a = 1;`, "0a 09 0a03 782f79 1202 0805", `{"a":{"@type":"x/y","value":"CAU="}}`},
	{`confluent.type.Decimal a = 1;`, "0a 06 0a02fb2e 1802", `{"a":-12.34}`},
	{`google.type.Date a = 1; google.type.TimeOfDay b = 2;`, "0a 07 08e80f 1001 1809 12 04 080c 1801", `{"a":"2024-01-09","b":"12:00:01"}`},
}

func TestRecordsBothWays(t *testing.T) {
	for _, c := range records {
		s, binary := compile(t, c.fields), unhex(t, c.binary)
		if got, err := s.AppendJSON(nil, nil, binary); err != nil || string(got) != c.json {
			t.Errorf("%s %s read as %s, %v; want %s", c.fields, c.binary, got, err, c.json)
		}
		if got, err := s.AppendBinary(nil, []byte(c.json)); err != nil || string(got) != string(binary) {
			t.Errorf("%s %s written as %x, %v; want %s", c.fields, c.json, got, err, c.binary)
		}
	}
}

func TestEventsThatDoNotFit(t *testing.T) {
	s := compile(t, `uint32 id = 1; repeated Line lines = 2; Size size = 3; oneof o { int32 a = 4; string b = 5; } M next = 6;`)
	for json, want := range map[string]string{
		`{"id":-1}`:                   "field id: -1 does not fit",
		`{"lines":[{"n":1},{"m":1}]}`: "field lines.1.m: the schema has no such field",
		`{"lines":[null]}`:            "field lines.0: the schema wants an object",
		`{"size":"HUGE"}`:             "field size: the schema wants a value of shop.Size",
		`{"a":1,"b":"x"}`:             "field b: a has a value too",
		strings.Repeat(`{"next":`, 500) + "{}" + strings.Repeat("}", 500): "nested more than",
	} {
		if _, err := s.AppendBinary(nil, []byte(json)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", json, err, want)
		}
	}
}

func TestProto2DefaultsAndRequiredFields(t *testing.T) {
	s, err := Compile(`syntax = "proto2"; message M { required int32 a = 1; optional int32 b = 2 [default = 7]; optional int32 c = 3; }`, nil, debezium.Unzoned)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := s.AppendJSON(nil, nil, []byte{8, 1}); string(got) != `{"a":1,"b":7,"c":null}` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := s.AppendBinary(nil, []byte(`{}`)); err == nil || !strings.Contains(err.Error(), "field a:") {
		t.Errorf("got %v", err)
	}
}

func TestAmbientFilesCompile(t *testing.T) {
	for name := range ambient {
		if _, err := Compile(`syntax = "proto3"; import "`+name+`"; message M {}`, nil, debezium.Unzoned); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// FuzzRecords takes its input both for a record and for an event.
func FuzzRecords(f *testing.F) {
	var schemas []*Schema
	for i, c := range records {
		f.Add(uint8(i), unhex(f, c.binary))
		f.Add(uint8(i), []byte(c.json))
		schemas = append(schemas, compile(f, c.fields))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		s := schemas[int(which)%len(schemas)]
		if json, err := s.AppendJSON(nil, nil, data); err == nil && event.Validate(json) != nil {
			t.Fatalf("%x was read as %s", data, json)
		}
		if event.Validate(data) != nil || data[0] != '{' {
			return
		}
		if binary, err := s.AppendBinary(nil, data); err == nil {
			if _, err := s.unmarshal(s.file.Messages().Get(0), binary); err != nil && len(data) < 200 {
				t.Fatalf("%s was written as %x: %v", data, binary, err)
			}
		}
	})
}
